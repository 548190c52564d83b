package kinds

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Named returns the kind that an object declares, or nil if it is not one that is read.
// Letter case is ignored, or a hand-typed "Statefulset" would count as absent from its list.
func Named(apiVersion, kind string) *Kind {
	group := schema.FromAPIVersionAndKind(apiVersion, kind).Group
	if group == eventsv1.GroupName {
		group = corev1.GroupName
	}
	return find(func(k *Kind) bool { return apiVersion != "" && k.Group == group && strings.EqualFold(k.Kind, kind) })
}

// Decode returns the whole of a file's object, or a nil Kind if it is not of one that is read.
func Decode(o *document.Object) (*Kind, Object, error) {
	apiVersion, name := o.Text("apiVersion"), o.Text("kind")
	if name == "" { // The items of an API server's own list do not say theirs.
		apiVersion, name = o.In.Text("apiVersion"), strings.TrimSuffix(o.In.Text("kind"), "List")
	}
	kind := Named(apiVersion, name)
	if kind == nil {
		return nil, nil, nil
	}
	object := kind.New()
	var err error
	if kind.Source == inventory.Events && apiVersion == eventsv1.SchemeGroupVersion.String() {
		object, err = decodeNewerEvent(o)
	} else {
		err = o.Decode(object)
	}
	if err != nil {
		return kind, nil, fmt.Errorf("%s: %w", kind.Kind, err)
	}
	return kind, object, nil
}

// decodeNewerEvent reads an Event as events.k8s.io serves it, under other field names.
func decodeNewerEvent(o *document.Object) (*corev1.Event, error) {
	var e eventsv1.Event
	err := o.Decode(&e)
	event := &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Reason: e.Reason, Message: e.Note, Count: e.DeprecatedCount,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp, EventTime: e.EventTime,
	}
	if e.Series != nil {
		event.Series = &corev1.EventSeries{Count: e.Series.Count, LastObservedTime: e.Series.LastObservedTime}
	}
	return event, err
}
