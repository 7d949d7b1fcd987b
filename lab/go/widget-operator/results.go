package main

// What it does to its objects, in the ways that real operators do.

import (
	"context"
	"errors"
	"flag"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	statusStyle    = flag.String("status", "generation", "what it writes: generation, ready or none")
	finalizes      = flag.Bool("finalizes", false, "put a finalizer on each Widget")
	gadgetsAtStart = flag.Bool("gadgets-if-installed", false, "look for their CRD once, and then run their controller or not")
)

type Condition = metav1.Condition

// callBackend fails the reconcile, unless failures go into a Ready condition instead.
func callBackend() error {
	if backendDown.Load() && *statusStyle != "ready" {
		return errors.New("the backend does not answer")
	}
	return nil
}

func (r *reconciler) observe(ctx context.Context, widget *Widget) error {
	before := widget.DeepCopyObject().(*Widget)
	switch *statusStyle {
	case "generation":
		widget.Status.ObservedGeneration = widget.Generation
	case "ready":
		ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Synced"}
		if backendDown.Load() || widget.Spec.Error != "" {
			ready.Status, ready.Reason = metav1.ConditionFalse, "Failed"
		}
		meta.SetStatusCondition(&widget.Status.Conditions, ready)
	}
	last := widget.Status.RefreshTime
	if period := nextRefresh(widget); period > 0 && (last == nil || time.Since(last.Time) >= period) {
		widget.Status.RefreshTime = &metav1.Time{Time: time.Now()}
	}
	if equality.Semantic.DeepEqual(before.Status, widget.Status) {
		return nil
	}
	return r.Status().Update(ctx, widget)
}

func nextRefresh(widget *Widget) time.Duration {
	if lostTimers.Load() {
		return 0
	}
	period, _ := time.ParseDuration(widget.Spec.Interval)
	return period
}

// finalize says whether the Widget is being deleted. A lingering one is cleaned up bit by bit, without end.
func (r *reconciler) finalize(ctx context.Context, widget *Widget) (bool, ctrl.Result, error) {
	finalizer := groupVersion.Group + "/cleanup"
	if widget.DeletionTimestamp == nil {
		added := *finalizes && controllerutil.AddFinalizer(widget, finalizer)
		if added {
			return true, ctrl.Result{}, r.Update(ctx, widget)
		}
		return false, ctrl.Result{}, nil
	}
	if widget.Spec.Behaviour == "lingering" {
		widget.Status.CleanedUp = int(time.Since(widget.DeletionTimestamp.Time) / (2 * time.Second))
		return true, ctrl.Result{RequeueAfter: 2 * time.Second}, r.Status().Update(ctx, widget)
	}
	controllerutil.RemoveFinalizer(widget, finalizer)
	return true, ctrl.Result{}, r.Update(ctx, widget)
}

func addGadgetController(manager ctrl.Manager) error {
	if !*gadgetsAtStart {
		return nil
	}
	kind := groupVersion.WithKind("Gadget")
	if _, err := manager.GetRESTMapper().RESTMapping(kind.GroupKind()); err != nil {
		ctrl.Log.WithName("setup").Info("resource \"gadgets\" not installed in the cluster")
		return nil
	}
	gadget := &unstructured.Unstructured{}
	gadget.SetGroupVersionKind(kind)
	accept := func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		target := gadget.DeepCopy()
		target.SetNamespace(request.Namespace)
		target.SetName(request.Name)
		accepted := client.RawPatch("application/merge-patch+json", []byte(`{"status":{"accepted":true}}`))
		return ctrl.Result{}, client.IgnoreNotFound(manager.GetClient().Status().Patch(ctx, target, accepted))
	}
	return ctrl.NewControllerManagedBy(manager).For(gadget).Complete(reconcile.Func(accept))
}
