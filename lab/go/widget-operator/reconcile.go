package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct {
	client.Client
	uncached client.Reader
	finish   func(context.Context, *Widget) error
}

func newReconciler(manager ctrl.Manager) *reconciler {
	r := &reconciler{Client: manager.GetClient(), uncached: manager.GetAPIReader()}
	r.finish = r.observe
	return r
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var widget Widget
	if err := r.Get(ctx, request.NamespacedName, &widget); apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.listGadgets(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if widget.Spec.Paused || widget.Spec.ClassName != "" {
		return ctrl.Result{}, nil
	}
	if done, result, err := r.finalize(ctx, &widget); done {
		return result, err
	}
	if err := callBackend(); err != nil {
		return ctrl.Result{}, err
	}
	switch widget.Spec.Behaviour {
	case "hang":
		for stuck := widget.Generation; widget.Generation == stuck; time.Sleep(200 * time.Millisecond) {
			if err := r.Get(ctx, request.NamespacedName, &widget); err != nil {
				return ctrl.Result{}, err
			}
		}
	case "fail":
		return ctrl.Result{}, errors.New(widget.Spec.Error)
	case "laborious":
		time.Sleep(time.Second)
	case "slow":
		time.Sleep(500 * time.Millisecond)
		fallthrough
	case "requeue":
		return ctrl.Result{RequeueAfter: 8 * time.Millisecond}, r.finish(ctx, &widget)
	}
	return ctrl.Result{RequeueAfter: nextRefresh(&widget)}, r.finish(ctx, &widget)
}

func (r *reconciler) listGadgets(ctx context.Context) error {
	if *needsGadgets == "" {
		return nil
	}
	var gadgets unstructured.UnstructuredList
	gadgets.SetGroupVersionKind(groupVersion.WithKind("GadgetList"))
	err := r.uncached.List(ctx, &gadgets)
	if err != nil && *needsGadgets == "optional" {
		ctrl.Log.Error(err, "Gadget support is off")
	} else if err != nil {
		return fmt.Errorf("listing gadgets: %w", err)
	}
	return nil
}
