package main

import (
	"context"
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var clockSkew = flag.Duration("clock-skew", 0, "added to the times that it writes in its Lease")

// leaseLock is the library's own, named for the pod: the lab's pods all have the machine's host name.
func leaseLock(cluster *rest.Config) resourcelock.Interface {
	identity := resourcelock.ResourceLockConfig{Identity: os.Getenv("POD_NAME") + "_" + string(uuid.NewUUID())}
	leases := kubernetes.NewForConfigOrDie(cluster).CoordinationV1()
	lock, err := resourcelock.New(resourcelock.LeasesResourceLock, namespace, leaseName, nil, leases, identity)
	must(err)
	return skewedLock{lock}
}

type skewedLock struct{ resourcelock.Interface }

func (l skewedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	record.AcquireTime.Time = record.AcquireTime.Add(*clockSkew)
	record.RenewTime.Time = record.RenewTime.Add(*clockSkew)
	return l.Interface.Update(ctx, record)
}
