package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"flag"
	"net/http"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	converter "sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

var (
	loadsCertificateOnce = flag.Bool("loads-certificate-once", false, "instead of watching its files")
	denies               = flag.Bool("denies", false, "every write that it is asked about")
)

func newWebhookServer() webhook.Server {
	options := webhook.Options{Host: podIP, CertDir: path.Join(podRoot, "tls")}
	if *loadsCertificateOnce {
		pair, err := tls.LoadX509KeyPair(path.Join(options.CertDir, "tls.crt"), path.Join(options.CertDir, "tls.key"))
		must(err)
		options.TLSOpts = append(options.TLSOpts, func(config *tls.Config) {
			config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &pair, nil }
		})
	}
	return webhook.NewServer(options)
}

func addWebhooks(manager ctrl.Manager) error {
	switch *webhookMode {
	case "at-start":
		register(manager.GetWebhookServer(), manager.GetScheme())
	case "after-sync":
		server := newWebhookServer()
		register(server, manager.GetScheme())
		return manager.Add(afterSync{server})
	}
	return nil
}

// afterSync hides that it is a webhook server, so the manager starts it once its caches have synced.
type afterSync struct{ server webhook.Server }

func (a afterSync) Start(ctx context.Context) error { return a.server.Start(ctx) }
func (afterSync) NeedLeaderElection() bool          { return false }

func register(server webhook.Server, scheme *runtime.Scheme) {
	for version, spoke := range map[string]runtime.Object{"v1alpha1": &Spoke[v1alpha1]{}, "v2": &Spoke[v2]{}} {
		scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: groupVersion.Group, Version: version, Kind: "Widget"}, spoke)
	}
	server.Register("/review", http.HandlerFunc(review))
	server.Register("/convert", converter.NewWebhookHandler(scheme, converter.NewRegistry()))
	server.Register("/apis/", http.HandlerFunc(listNoResources))
}

func review(answer http.ResponseWriter, request *http.Request) {
	if badReviews.Load() {
		http.Error(answer, "unsupported AdmissionReview", http.StatusBadRequest)
		return
	}
	decide := func(ctx context.Context, _ admission.Request) admission.Response {
		if slowReviews.Load() {
			<-ctx.Done()
		}
		return admission.ValidationResponse(!*denies, "by policy")
	}
	(&admission.Webhook{Handler: admission.HandlerFunc(decide)}).ServeHTTP(answer, request)
}

// listNoResources is enough of an aggregated API to be Available.
func listNoResources(answer http.ResponseWriter, request *http.Request) {
	answer.Header().Set("Content-Type", "application/json")
	json.NewEncoder(answer).Encode(metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{Kind: "APIResourceList"},
		GroupVersion: strings.TrimPrefix(request.URL.Path, "/apis/"),
		APIResources: []metav1.APIResource{},
	})
}

type (
	v1alpha1 struct{}
	v2       struct{}

	// Spoke is a Widget in another version, with the same fields.
	Spoke[Version any] Widget
)

func (*Widget) Hub() {}

func (s *Spoke[Version]) DeepCopyObject() runtime.Object {
	return (*Spoke[Version])((*Widget)(s).DeepCopyObject().(*Widget))
}

func (s *Spoke[Version]) ConvertTo(hub conversion.Hub) error {
	to := hub.(*Widget)
	to.ObjectMeta, to.Spec, to.Status = s.ObjectMeta, s.Spec, s.Status
	return nil
}

func (s *Spoke[Version]) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*Widget)
	s.ObjectMeta, s.Spec, s.Status = from.ObjectMeta, from.Spec, from.Status
	return nil
}
