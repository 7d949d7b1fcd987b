// The widget operator on controller-runtime 0.2.0, the first release that is a Go module.
// It elects through a ConfigMap, learns the cluster's kinds once, and serves webhooks only after its caches sync.
package main

import (
	"context"
	"flag"
	"net/http"
	"os"
	"path"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.Logger(false))
	if err := run(); err != nil {
		ctrl.Log.WithName("setup").Error(err, "problem running manager")
		os.Exit(1)
	}
}

func run() error {
	options := ctrl.Options{
		MetricsBindAddress:      *metricsAddress,
		LeaderElection:          *leaseSeconds > 0,
		LeaderElectionID:        leaseName,
		LeaderElectionNamespace: namespace,
		Host:                    podIP,
		Port:                    9443,
	}
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = electionTimes()
	manager, err := ctrl.NewManager(withFaults(ctrl.GetConfigOrDie()), options)
	if err != nil {
		return err
	}
	if *webhookMode != "" {
		manager.GetWebhookServer().CertDir = path.Join(podRoot, "tls")
	}
	widgets := newReconciler(manager)
	withoutContext := func(request ctrl.Request) (ctrl.Result, error) {
		return widgets.Reconcile(context.Background(), request)
	}
	if err := ctrl.NewControllerManagedBy(manager).For(&Widget{}).Complete(reconcile.Func(withoutContext)); err != nil {
		return err
	}
	ping := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}) // this release has no probes of its own
	go func() { must(http.ListenAndServe(podIP+":8081", ping)) }()
	return manager.Start(ctrl.SetupSignalHandler())
}
