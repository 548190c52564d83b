package move

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A StatefulSet's claim templates and a volume's node affinity cannot be patched, so those objects are made again.
// A finalizer holds the old one until its successor is saved, so no change to it is lost, however late.

func (m *move) beginRemake(object Object) *Step {
	if leaving(object) {
		return wait("%s, which someone else has deleted, to go", keyOf(object))
	}
	m.record.Remake = &remake{Kind: "StatefulSet", Name: object.GetName(), UID: object.GetUID()}
	if keyOf(object).Kind == Volumes {
		m.record.Remake.Kind = "PersistentVolume"
	}
	return m.save().saying("Making %s/%s again.", m.record.Remake.Kind, object.GetName())
}

// statefulSet returns the successor while the StatefulSet of this name does not exist, or nil.
func (r *remake) statefulSet(name string) Object {
	var set appsv1.StatefulSet
	if r == nil || r.Kind != "StatefulSet" || r.Name != name || json.Unmarshal(r.Successor, &set) != nil {
		return nil
	}
	return &set
}

func (m *move) goOnRemaking() *Step {
	r := m.record.Remake
	if r == nil {
		return nil
	}
	key := Key{StatefulSets, m.namespace, r.Name}
	if r.Kind == "PersistentVolume" {
		key = Key{Volumes, "", r.Name}
	}
	old := get[Object](m.State, key.Kind, key.Namespace, key.Name)
	if old == nil && r.Successor != nil {
		return act(Write{Method: Create, Key: key, Body: r.Successor})
	}
	if old != nil && leaving(old) && !holds(old) && r.Successor != nil {
		return wait("the old %s to go", key)
	}
	if old == nil || old.GetUID() != r.UID || leaving(old) && !holds(old) {
		m.record.Remake = nil
		return m.save()
	}
	switch pv, isVolume := old.(*corev1.PersistentVolume); {
	case isVolume && !leaving(pv) && !slices.ContainsFunc(m.volumes, func(v *volume) bool { return v.reserved() == pv }):
		// A claim has taken it in the meantime, and would keep it from going.
		m.record.Remake = nil
		return cmp.Or(letGo(old), m.save())
	case !holds(old):
		return addFinalizer(old)
	case !leaving(old):
		remove := against(Delete, old)
		remove.Orphan = key.Kind == StatefulSets
		return act(remove)
	case len(old.GetFinalizers()) > 1:
		return wait("the old %s to lose its finalizers %v", key, filter(old.GetFinalizers(), func(name string) bool { return name != mark }))
	}
	if successor := m.successorOf(old); !bytes.Equal(successor, r.Successor) {
		r.Successor = successor
		return m.save()
	}
	return letGo(old)
}

// successorOf returns the object to create in place of one, with all the fields that this program does not know.
func (m *move) successorOf(old Object) []byte {
	var changes []byte
	for _, w := range m.workloads {
		if set, ok := old.(*appsv1.StatefulSet); ok && w.set == set {
			changes = difference(set, w.successor)
		}
	}
	for _, v := range m.volumes {
		if pv, ok := old.(*corev1.PersistentVolume); ok && v.PV == pv.Name && v.ours(pv) {
			changes = difference(pv, v.keepToOldNodes)
		}
	}
	key := keyOf(old)
	key.Kind.Raw = true
	raw := get[*unstructured.Unstructured](m.State, key.Kind, key.Namespace, key.Name)
	if raw == nil || raw.GetResourceVersion() != old.GetResourceVersion() {
		m.changedWhileRead()
	}
	successor := raw.DeepCopy()
	delete(successor.Object, "status")
	successor.Object["metadata"] = metav1.ObjectMeta{
		Namespace: old.GetNamespace(), Name: old.GetName(), Labels: old.GetLabels(), Annotations: old.GetAnnotations(), OwnerReferences: old.GetOwnerReferences(),
	}
	body := encode(successor.Object)
	if changes != nil {
		body, _ = jsonpatch.MergePatch(body, changes) // Both are our own JSON.
	}
	return body
}

func holds(object Object) bool { return slices.Contains(object.GetFinalizers(), mark) }

func addFinalizer(object Object) *Step {
	if holds(object) {
		return nil
	}
	return patch(object, func(o Object) { o.SetFinalizers(append(o.GetFinalizers(), mark)) })
}

func letGo(object Object) *Step {
	return patch(object, func(o Object) {
		o.SetFinalizers(filter(o.GetFinalizers(), func(name string) bool { return name != mark }))
	})
}
