package kinds

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// store is one kind's place in the inventory.
type store interface {
	// New returns an empty object to decode into.
	New() Object
	// Items returns the kind's objects.
	Items(*inventory.Objects) []Object
	// Len counts them.
	Len(*inventory.Objects) int
	// Replace gives the inventory a new list of them, and leaves the old one as it is.
	Replace(o *inventory.Objects, items []Object)
	// Append adds those of another inventory, which are cut down already.
	Append(into, from *inventory.Objects)
	// Narrow drops those in other namespaces.
	Narrow(o *inventory.Objects, namespaces []string)
	// Clear drops them all.
	Clear(*inventory.Objects)
	// Sort orders them by namespace and name, and keeps the first of any that share both.
	Sort(*inventory.Objects)
	add(into *inventory.Objects, object any) (kept Object, ok bool)
}

type pointer[T any] interface {
	*T
	Object
}

type list[T any, P pointer[T]] struct {
	field func(*inventory.Objects) *[]P
	cut   func(P) P
}

func (list[T, P]) New() Object { return P(new(T)) }

func (l list[T, P]) Len(o *inventory.Objects) int { return len(*l.field(o)) }

func (l list[T, P]) Replace(o *inventory.Objects, items []Object) {
	typed := make([]P, len(items))
	for i, item := range items {
		typed[i] = item.(P)
	}
	*l.field(o) = typed
}

func (l list[T, P]) Clear(o *inventory.Objects) { *l.field(o) = nil }

func (l list[T, P]) Append(into, from *inventory.Objects) {
	*l.field(into) = append(*l.field(into), *l.field(from)...)
}

func (l list[T, P]) Narrow(o *inventory.Objects, namespaces []string) {
	*l.field(o) = slices.DeleteFunc(*l.field(o), func(item P) bool { return !slices.Contains(namespaces, item.GetNamespace()) })
}

func (l list[T, P]) Items(o *inventory.Objects) []Object {
	items := make([]Object, 0, len(*l.field(o)))
	for _, item := range *l.field(o) {
		items = append(items, item)
	}
	return items
}

func (l list[T, P]) Sort(o *inventory.Objects) {
	order := func(a, b P) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	}
	items := l.field(o)
	slices.SortStableFunc(*items, order)
	*items = slices.CompactFunc(*items, func(a, b P) bool { return order(a, b) == 0 })
}

func (l list[T, P]) add(into *inventory.Objects, object any) (Object, bool) {
	whole, ok := object.(P)
	if !ok {
		return nil, false
	}
	kept := l.cut(whole)
	if kept == nil {
		return nil, true
	}
	*l.field(into) = append(*l.field(into), kept)
	return kept, true
}

type ingressUID struct{}

func (ingressUID) New() Object                { return &corev1.ConfigMap{} }
func (ingressUID) Clear(o *inventory.Objects) { o.IngressUID = nil }
func (ingressUID) Sort(*inventory.Objects)    {}

func (u ingressUID) Len(o *inventory.Objects) int { return len(u.Items(o)) }

func (u ingressUID) Replace(o *inventory.Objects, items []Object) {
	u.Clear(o)
	for _, item := range items {
		u.add(o, item)
	}
}

func (ingressUID) Append(into, from *inventory.Objects) {
	into.IngressUID = cmp.Or(into.IngressUID, from.IngressUID)
}

// Narrow keeps the ConfigMap, which belongs to the whole cluster.
func (ingressUID) Narrow(*inventory.Objects, []string) {}

func (ingressUID) Items(o *inventory.Objects) []Object {
	if o.IngressUID == nil {
		return nil
	}
	return []Object{o.IngressUID}
}

func (ingressUID) add(into *inventory.Objects, object any) (Object, bool) {
	whole, ok := object.(*corev1.ConfigMap)
	if !ok || whole.Namespace != IngressUIDNamespace || whole.Name != IngressUIDName {
		return nil, ok
	}
	into.IngressUID = &corev1.ConfigMap{
		ObjectMeta: cutMeta(&whole.ObjectMeta, none),
		Data:       filter(whole.Data, func(key string) bool { return key == "uid" || key == "provider-uid" }),
	}
	return into.IngressUID, true
}
