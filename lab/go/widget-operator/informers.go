package main

import (
	"flag"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	ownNamespace    = flag.Bool("own-namespace", false, "watch no other")
	informerMetrics = flag.Bool("informer-metrics", false, "export client-go's informer_store_resource_version")
)

func cacheOptions() (options cache.Options) {
	if *ownNamespace {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	if !*informerMetrics {
		return options
	}
	name, err := toolscache.NewInformerName("widget-operator")
	must(err)
	options.NewInformer = func(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		return toolscache.NewSharedIndexInformerWithOptions(source, object, toolscache.SharedIndexInformerOptions{
			ResyncPeriod:            resync,
			Indexers:                indexers,
			Identifier:              name.WithResource(groupVersion.WithResource("widgets")),
			InformerMetricsProvider: informerGauges{},
		})
	}
	return options
}

// informerGauges puts the one gauge in the manager's registry, under the name and labels that component-base gives it.
type informerGauges struct{}

func (informerGauges) NewStoreResourceVersionMetric(id toolscache.InformerNameAndResource) toolscache.GaugeMetric {
	resource := id.GroupVersionResource()
	labels := prometheus.Labels{"name": id.Name(), "group": resource.Group, "version": resource.Version, "resource": resource.Resource}
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: "informer_store_resource_version", ConstLabels: labels})
	metrics.Registry.MustRegister(gauge)
	return gauge
}

func (informerGauges) NewQueuedItemMetric(toolscache.InformerNameAndResource) toolscache.GaugeMetric {
	return prometheus.NewGauge(prometheus.GaugeOpts{Name: "unregistered"})
}

func (informerGauges) NewProcessingLatencyMetric(toolscache.InformerNameAndResource) toolscache.HistogramMetric {
	return prometheus.NewHistogram(prometheus.HistogramOpts{Name: "unregistered"})
}
