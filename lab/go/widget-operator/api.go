package main

import (
	"cmp"
	"os"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Each namespace has an API group of its own by default, so that scenarios can share a cluster.
var groupVersion = schema.GroupVersion{Group: cmp.Or(os.Getenv("API_GROUP"), namespace+".example.test"), Version: "v1"}

type WidgetSpec struct {
	Size      int    `json:"size"`
	Behaviour string `json:"behaviour,omitempty"` // how its reconcile goes: hang, fail, requeue, slow, laborious or lingering
	ClassName string `json:"className,omitempty"` // that of another controller
	Paused    bool   `json:"paused,omitempty"`
	Interval  string `json:"interval,omitempty"` // between refreshes
	Error     string `json:"error,omitempty"`
}

type WidgetStatus struct {
	ObservedGeneration int64        `json:"observedGeneration,omitempty"`
	RefreshTime        *metav1.Time `json:"refreshTime,omitempty"`
	CleanedUp          int          `json:"cleanedUp,omitempty"`
	Conditions         []Condition  `json:"conditions,omitempty"`
}

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              WidgetSpec   `json:"spec"`
	Status            WidgetStatus `json:"status,omitempty"`
}

func (w *Widget) DeepCopyObject() runtime.Object {
	copied := *w
	w.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Conditions = slices.Clone(w.Status.Conditions)
	return &copied
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Widget `json:"items"`
}

func (l *WidgetList) DeepCopyObject() runtime.Object {
	copied := *l
	copied.Items = make([]Widget, len(l.Items))
	for index := range l.Items {
		copied.Items[index] = *l.Items[index].DeepCopyObject().(*Widget)
	}
	return &copied
}

func init() {
	scheme.Scheme.AddKnownTypes(groupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
}
