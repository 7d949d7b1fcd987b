package main

import (
	"flag"
	"os"
	"time"
)

const leaseName = "widget-operator-lock"

var (
	namespace = os.Getenv("POD_NAMESPACE")
	podIP     = os.Getenv("POD_IP")
	podRoot   = os.Getenv("POD_ROOT")

	metricsAddress = flag.String("metrics-bind-address", "0", "where its metrics are served")
	leaseSeconds   = flag.Int("lease-seconds", 15, "0 turns leader election off")
	webhookMode    = flag.String("webhook", "", "when its webhooks are served: at-start or after-sync")
	needsGadgets   = flag.String("needs-gadgets", "", "each reconcile lists Gadgets: static-mapper, dynamic-mapper or optional")
	syncDelay      = flag.Duration("sync-delay", 0, "how long its first list of Widgets takes")
)

// electionTimes keeps the proportions of the default, 15 s, 10 s and 2 s.
func electionTimes() (lease, renew, retry *time.Duration) {
	share := func(fifteenths int) *time.Duration {
		duration := time.Duration(*leaseSeconds*fifteenths) * time.Second / 15
		return &duration
	}
	return share(15), share(10), share(2)
}
