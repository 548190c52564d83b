package kinds

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// mostShared bounds what a sharer remembers, and so what it keeps alive.
const mostShared = 2048

// A sharer hands out one copy of equal maps. Even a map with one entry takes several hundred bytes,
// and a claim, its volume and its template, or a workload and its pods, repeat theirs.
type sharer[M ~map[K]V, K ~string, V any] struct {
	text func(V) string
	mu   sync.Mutex
	seen map[string]M
}

var (
	sharedLabels    = sharer[map[string]string, string, string]{text: func(value string) string { return value }}
	sharedResources = sharer[corev1.ResourceList, corev1.ResourceName, resource.Quantity]{
		text: func(amount resource.Quantity) string { return amount.String() },
	}
)

func (s *sharer[M, K, V]) share(m M) M {
	if len(m) == 0 {
		return nil
	}
	names := slices.AppendSeq(make([]K, 0, 16), maps.Keys(m))
	slices.Sort(names)
	key := make([]byte, 0, 512)
	for _, name := range names {
		key = append(append(append(append(key, name...), 0), s.text(m[name])...), 0)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if equal, ok := s.seen[string(key)]; ok {
		return equal
	}
	if s.seen == nil || len(s.seen) == mostShared {
		s.seen = map[string]M{}
	}
	s.seen[string(key)] = m
	return m
}
