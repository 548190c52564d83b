package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// value is one place in a resource. A plan describes it in four trees of the same shape, which are walked together.
type value struct {
	of   *resource
	path string
	data any
	// unknown and sensitive are true, or hold the marks of what is below.
	unknown, sensitive any
	// written is the expression that sets it, and block holds those of a block.
	written *tfjson.Expression
	block   map[string]*tfjson.Expression
	// hidden is set when the plan leaves out the configuration, as it does for a dynamic block.
	hidden bool
}

// below returns a member of a tree of marks, in which true covers all that is below.
func below[K string | int](marks any, key K) any {
	switch marks := marks.(type) {
	case map[string]any:
		return marks[fmt.Sprint(key)]
	case []any:
		if i, ok := any(key).(int); ok && i < len(marks) {
			return marks[i]
		}
		return nil
	}
	return marks
}

// marked reports whether any of a tree's marks is set.
func marked(marks any) bool {
	switch marks := marks.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(marks)), marked)
	case []any:
		return slices.ContainsFunc(marks, marked)
	}
	return marks == true
}

// as returns the data, or the zero value for null. Any other type is a fault of the plan.
func as[T any](v value, want string) T {
	data, ok := v.data.(T)
	if !ok && v.data != nil {
		v.fail("must be " + want)
	}
	return data
}

func (v value) fail(problem string) {
	if v.of.err == nil {
		v.of.err = fmt.Errorf("%s %s", strings.TrimSpace("change."+v.path), problem)
	}
}

// name is the path as a configuration has it.
func (v value) name() string {
	_, path, _ := strings.Cut(v.path, ".")
	return strings.ReplaceAll(path, "[0]", "")
}

// get returns an attribute. Each key but the last names a block that occurs at most once.
func (v value) get(keys ...string) value {
	for i, key := range keys {
		if i > 0 {
			v = v.item(0)
		}
		if v.unknown == true {
			continue // The outermost unknown stands for all in it.
		}
		v = value{
			of: v.of, path: v.path + "." + key, data: as[map[string]any](v, "an object")[key],
			unknown: below(v.unknown, key), sensitive: below(v.sensitive, key), written: v.block[key], hidden: v.hidden,
		}
	}
	return v
}

func (v value) item(i int) value {
	if v.unknown == true {
		return v
	}
	item := value{of: v.of, path: fmt.Sprintf("%s[%d]", v.path, i), unknown: below(v.unknown, i), sensitive: below(v.sensitive, i)}
	list := as[[]any](v, "a list")
	if i < len(list) {
		item.data, item.hidden = list[i], true
		if blocks := expression(v.written).NestedBlocks; len(blocks) == len(list) {
			item.block, item.hidden = blocks[i], false
		}
	}
	return item
}

func (v value) items() []value {
	items := make([]value, len(as[[]any](v, "a list")))
	for i := range items {
		items[i] = v.item(i)
	}
	return items
}

// naming holds the attributes that are printed anyway, unless they are marked themselves.
var naming = []string{"name", "cluster", "location", "project"}

// text notes a string that is marked as sensitive, so that no output shows it.
func (v value) text() string {
	text := as[string](v, "a string")
	if v.sensitive == true {
		v.of.secret[text] = true
	} else if slices.Contains(naming, v.name()) {
		v.of.public[text] = true
	}
	return text
}

// texts returns a set of strings, sorted.
func (v value) texts() (texts []string) {
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	slices.Sort(texts)
	return texts
}

func (v value) textMap() map[string]string {
	texts := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(as[map[string]any](v, "an object"))) {
		texts[key] = v.get(key).text()
		v.of.secret[key] = v.of.secret[key] || v.sensitive == true
	}
	return texts
}

func (v value) flag() bool { return as[bool](v, "true or false") }

func (v value) number() int64 {
	n, err := as[json.Number](v, "a number").Int64()
	if err != nil && v.data != nil {
		v.fail("must be a whole number")
	}
	return n
}

// pending reports whether any of it is unknown until apply.
func (v value) pending() bool { return marked(v.unknown) }

// source says whether an attribute that GKE fills in is pending. Left out or set to null, it is marked as unknown too.
func (v value) source() certainty {
	switch {
	case !v.pending():
		return settled
	case v.unknown != true: // Only a part of it is unknown.
		return pending
	case v.written != nil:
		return v.of.trace(v.written).certainty
	case v.hidden:
		return untraced
	}
	return settled
}

// awaited is pending for an attribute that GKE fills in.
func (v value) awaited() bool {
	source := v.source()
	return source == pending || source == untraced && v.of.mayAwaitInput()
}

func expression(e *tfjson.Expression) tfjson.ExpressionData {
	if e == nil || e.ExpressionData == nil {
		return tfjson.ExpressionData{}
	}
	return *e.ExpressionData
}
