// An operator in kubebuilder's default shape. Its flags make the choices that real operators have made.
package main

import (
	"context"
	"errors"
	"flag"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var (
	keepLease        = flag.Bool("keep-lease", false, "exit without releasing the Lease")
	warmUp           = flag.Bool("warm-up", false, "a standby syncs its cache and fills its queue")
	readyWhenLeading = flag.Bool("ready-when-leading", false, "a standby is never Ready")
	needsConfigMap   = flag.String("needs-configmap", "", "exit unless this ConfigMap can be read")
	indexes          = flag.String("indexes", "", "a kind to index, whose cache must then sync before the election")
	syncTimeout      = flag.Duration("cache-sync-timeout", 0, "instead of the library's two minutes")
	panics           = flag.Bool("panics", false, "dereference nil at start-up")
	asHelper         = flag.Bool("helper", false, "be a second container, on bare client-go")
)

func main() {
	flag.Parse()
	ctx := ctrl.SetupSignalHandler()
	if *asHelper {
		runHelper(ctx, ctrl.GetConfigOrDie())
		return
	}
	ctrl.SetLogger(zap.New())
	if err := run(ctx, withFaults(ctrl.GetConfigOrDie())); err != nil {
		ctrl.Log.WithName("setup").Error(err, "problem running manager")
		os.Exit(1)
	}
}

func run(ctx context.Context, cluster *rest.Config) error {
	manager, err := ctrl.NewManager(cluster, managerOptions(cluster))
	if err != nil {
		return err
	}
	widgets := newReconciler(manager)
	err = errors.Join(
		readSettings(ctx, manager),
		addIndex(ctx, manager),
		addWebhooks(manager),
		addGadgetController(manager),
		addSideJobs(ctx, manager, widgets),
		ctrl.NewControllerManagedBy(manager).For(&Widget{}).Complete(widgets),
		manager.AddHealthzCheck("healthz", healthz.Ping),
		manager.AddReadyzCheck("readyz", readiness(manager)),
	)
	if err != nil {
		return err
	}
	ctrl.Log.WithName("setup").Info("starting manager")
	return manager.Start(ctx)
}

func managerOptions(cluster *rest.Config) ctrl.Options {
	options := ctrl.Options{
		Metrics: metricsserver.Options{
			BindAddress:    *metricsAddress,
			SecureServing:  true,
			FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
		Cache:                               cacheOptions(),
		HealthProbeBindAddress:              podIP + ":8081",
		WebhookServer:                       newWebhookServer(),
		LeaderElection:                      *leaseSeconds > 0,
		LeaderElectionID:                    leaseName,
		LeaderElectionNamespace:             namespace,
		LeaderElectionReleaseOnCancel:       !*keepLease,
		LeaderElectionResourceLockInterface: leaseLock(cluster),
		Controller:                          config.Controller{EnableWarmup: warmUp, CacheSyncTimeout: *syncTimeout},
	}
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = electionTimes()
	if *needsGadgets == "static-mapper" {
		options.MapperProvider = staticMapper
	}
	return options
}

// staticMapper asks for the cluster's kinds once, as was the default before 0.4.
func staticMapper(cluster *rest.Config, _ *http.Client) (meta.RESTMapper, error) {
	groups, err := restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(cluster))
	return restmapper.NewDiscoveryRESTMapper(groups), err
}

func readSettings(ctx context.Context, manager ctrl.Manager) error {
	if *panics {
		var settings *corev1.ConfigMap
		time.Sleep(time.Second)
		ctrl.Log.Info("read the settings", "level", settings.Data["level"])
	}
	if *needsConfigMap == "" {
		return nil
	}
	key := client.ObjectKey{Namespace: namespace, Name: *needsConfigMap}
	return manager.GetAPIReader().Get(ctx, key, &corev1.ConfigMap{})
}

func addIndex(ctx context.Context, manager ctrl.Manager) error {
	if *indexes == "" {
		return nil
	}
	var object client.Object = &Widget{}
	if *indexes != "Widget" {
		object = &unstructured.Unstructured{}
		object.GetObjectKind().SetGroupVersionKind(groupVersion.WithKind(*indexes))
	}
	byName := func(object client.Object) []string { return []string{object.GetName()} }
	return manager.GetFieldIndexer().IndexField(ctx, object, "name", byName)
}

func readiness(manager ctrl.Manager) healthz.Checker {
	if !*readyWhenLeading {
		return healthz.Ping
	}
	return func(*http.Request) error {
		select {
		case <-manager.Elected():
			return nil
		default:
			return errors.New("not the leader")
		}
	}
}
