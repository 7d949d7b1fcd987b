package main

// Work that goes on beside the manager's controller, and outside its guarantees.

import (
	"context"
	"flag"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

var (
	rotatesCertificates = flag.Bool("rotates-certificates", false, "work a queue once, before it syncs or leads")
	schedules           = flag.Bool("schedules", false, "write each status from a loop outside any queue")
	keepsWriting        = flag.Bool("keeps-writing", false, "a ConfigMap, without a word of how that goes")
	keepsRevisions      = flag.Bool("keeps-revisions", false, "without waiting for their informer")
)

func addSideJobs(ctx context.Context, mgr ctrl.Manager, widgets *reconciler) error {
	if *rotatesCertificates {
		go func() { must(rotateCertificates(ctx)) }()
	}
	if *keepsWriting {
		go wait.UntilWithContext(ctx, widgets.writeConfigMap, 2*time.Second)
	}
	if *keepsRevisions {
		keepRevisions(ctx, mgr, widgets)
	}
	if !*schedules {
		return nil
	}
	widgets.finish = func(context.Context, *Widget) error { return nil }
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, widgets.schedule, 2*time.Second)
		return nil
	}))
}

func (r *reconciler) writeConfigMap(ctx context.Context) {
	note := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "note"}}
	_ = r.Create(ctx, &note, client.DryRunAll)
}

func rotateCertificates(ctx context.Context) error {
	succeed := func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil }
	rotator, err := controller.NewUnmanaged("cert-rotator", controller.Options{Reconciler: reconcile.Func(succeed), Logger: ctrl.Log})
	if err != nil {
		return err
	}
	must(rotator.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		queue.Add(ctrl.Request{})
		return nil
	})))
	return rotator.Start(ctx)
}

func (r *reconciler) schedule(ctx context.Context) {
	var widgets WidgetList
	err := r.List(ctx, &widgets)
	for index := 0; err == nil && index < len(widgets.Items); index++ {
		err = r.observe(ctx, &widgets.Items[index])
	}
	if err != nil {
		ctrl.Log.WithName("scheduler").Error(err, "Could not admit the Widget")
	}
}

// keepRevisions trusts a cache that may not have synced: with an empty one it creates again what exists.
func keepRevisions(ctx context.Context, mgr ctrl.Manager, widgets *reconciler) {
	clientset := kubernetes.NewForConfigOrDie(mgr.GetConfig())
	factory := informers.NewSharedInformerFactoryWithOptions(clientset, 0, informers.WithNamespace(namespace))
	revisions := factory.Apps().V1().ControllerRevisions().Informer().GetStore()
	factory.Start(ctx.Done())
	widgets.finish = func(ctx context.Context, widget *Widget) error {
		if len(revisions.List()) == 0 {
			if err := widgets.createRevision(ctx, widget); err != nil {
				return err
			}
		}
		return widgets.observe(ctx, widget)
	}
}

func (r *reconciler) createRevision(ctx context.Context, widget *Widget) error {
	var database appsv1.StatefulSet
	if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "db"}, &database); err != nil {
		return err
	}
	owner := metav1.NewControllerRef(&database, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	return r.Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "db-", OwnerReferences: []metav1.OwnerReference{*owner}},
		Revision:   1,
		Data:       runtime.RawExtension{Raw: fmt.Appendf(nil, `{"size":%d}`, widget.Spec.Size)},
	})
}

// runHelper follows PersistentVolumes, as a CSI sidecar does.
func runHelper(ctx context.Context, cluster *rest.Config) {
	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(cluster), 0)
	volumes := factory.Core().V1().PersistentVolumes().Informer()
	factory.Start(ctx.Done())
	cache.WaitForNamedCacheSyncWithContext(ctx, volumes.HasSynced)
	<-ctx.Done()
}
