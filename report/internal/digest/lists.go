package digest

// Group splits items by key. Groups, and the items in each, keep the order of first appearance.
func Group[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Pointers returns a pointer to each item.
func Pointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// Distinct returns the values that are not empty, each once, in order of first appearance.
func Distinct[T any](items []T, value func(T) string) []string {
	var values []string
	seen := map[string]bool{"": true}
	for _, item := range items {
		if v := value(item); !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// Each converts every item.
func Each[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// UpTo returns the first items, up to limit.
func UpTo[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

// First is UpTo, and also returns how many items are left over.
func First[T any](items []T, limit int) ([]T, int) {
	return UpTo(items, limit), max(len(items)-limit, 0)
}
