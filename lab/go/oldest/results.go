package main

// On this library it only observes generations: it has no conditions, timers, backend or finalizer.

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
)

type Condition struct{}

func (r *reconciler) observe(ctx context.Context, widget *Widget) error {
	if widget.Status.ObservedGeneration == widget.Generation {
		return nil
	}
	widget.Status.ObservedGeneration = widget.Generation
	return r.Status().Update(ctx, widget)
}

func (*reconciler) finalize(context.Context, *Widget) (bool, ctrl.Result, error) {
	return false, ctrl.Result{}, nil
}

func nextRefresh(*Widget) time.Duration { return 0 }
func callBackend() error                { return nil }
