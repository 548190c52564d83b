package move

import (
	"encoding/json"
	"fmt"

	compute "google.golang.org/api/compute/v1"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Step is what to do now: act, wait, or stop for blockers. A nil Step means that nothing is left.
type Step struct {
	Say string
	// Actions do not depend on each other.
	Actions []Action
	// Wait says what for, and Why what holds that up. Poll is set when no watch would tell that it has come.
	Wait, Why string
	Poll      bool
	Blockers  moveplan.Blockers
	// Once is added to the request's Done when the step has succeeded.
	Once string
	// Repeats names work that is the same each time, though its object has another name.
	Repeats string
	// Safe is set when the run may end before the step, since nothing is down or half done.
	Safe bool
	// Replica is the pod whose turn it is, if any.
	Replica string
	// Back is set when pods are ready again.
	Back *Downtime
}

// Action is a Write, an Operation or a Hook.
type Action interface{ fmt.Stringer }

// Write is one request to the cluster.
type Write struct {
	Method Method
	Key
	// Body is the object to create, or a merge patch with the uid and resourceVersion that were seen.
	Body []byte
	// UID and Version are those seen, which the object must still have.
	UID     types.UID
	Version string
	// Orphan leaves the object's dependents as they are.
	Orphan, DryRun bool
	// Control is what a dry run's object is today. A refusal counts only if the server takes that.
	Control []byte
}

// Method is what a Write or an Operation does.
type Method string

// The methods.
const (
	Create Method = "create"
	Patch  Method = "patch"
	Delete Method = "delete"
	Evict  Method = "evict"
)

func (w Write) String() string {
	if w.DryRun {
		return fmt.Sprintf("%s %s, in a dry run", w.Method, w.Key)
	}
	return fmt.Sprint(w.Method, " ", w.Key)
}

// Operation is one change in Compute Engine, to either a disk or a snapshot. A Patch sets a disk's labels.
type Operation struct {
	Method Method
	// Ref has no location for a snapshot.
	Ref      inventory.Ref
	Disk     *compute.Disk
	Snapshot *compute.Snapshot
}

func (o Operation) String() string {
	if o.Snapshot != nil {
		return fmt.Sprint(o.Method, " snapshot ", o.Ref.Name)
	}
	return fmt.Sprint(o.Method, " disk ", o.Ref.Name)
}

// Hook is one run of a user's command.
type Hook struct{ Flag, Command, Namespace, Workload, Pod string }

func (h Hook) String() string { return h.Flag + " for " + h.Pod }

func act(actions ...Action) *Step {
	if len(actions) == 0 {
		return nil
	}
	return &Step{Actions: actions}
}

func wait(format string, args ...any) *Step { return &Step{Wait: fmt.Sprintf(format, args...)} }

func poll(format string, args ...any) *Step {
	return &Step{Wait: fmt.Sprintf(format, args...), Poll: true}
}

func stop(blockers moveplan.Blockers) *Step {
	if len(blockers) == 0 {
		return nil
	}
	return &Step{Blockers: blockers}
}

func stopf(format string, args ...any) *Step {
	return stop(moveplan.Blockers{{Reason: fmt.Sprintf(format, args...)}})
}

func (s *Step) saying(format string, args ...any) *Step {
	if s != nil {
		s.Say = fmt.Sprintf(format, args...)
	}
	return s
}

func (s *Step) safe() *Step {
	if s != nil {
		s.Safe = true
	}
	return s
}

func (s *Step) once(key string) *Step {
	if s != nil {
		s.Once = key
	}
	return s
}

// first returns the first step that any of the rules gives.
func first(rules ...func() *Step) *Step {
	for _, rule := range rules {
		if step := rule(); step != nil {
			return step
		}
	}
	return nil
}

// each is a rule that gives the first step for any of the items.
func each[T any](items []T, rule func(T) *Step) func() *Step {
	return func() *Step {
		for _, item := range items {
			if step := rule(item); step != nil {
				return step
			}
		}
		return nil
	}
}

// together is a rule that takes the actions for all the items at once. It waits only if none has any.
func together[T any](items []T, rule func(T) *Step) func() *Step {
	return func() *Step {
		var acting, waiting *Step
		for _, item := range items {
			switch step := rule(item); {
			case step == nil:
			case step.Blockers != nil:
				return step
			case step.Wait != "":
				waiting = step
			case acting == nil:
				acting = step
			default:
				if acting.Actions = append(acting.Actions, step.Actions...); step.Say != "" {
					acting.Say += "\n" + step.Say
				}
			}
		}
		if acting != nil {
			return acting
		}
		return waiting
	}
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // API types and plain structs cannot fail to encode.
	return data
}

func create(object Object) Write {
	return Write{Method: Create, Key: keyOf(object), Body: encode(object)}
}

func against(method Method, seen Object) Write {
	return Write{Method: method, Key: keyOf(seen), UID: seen.GetUID(), Version: seen.GetResourceVersion()}
}

func dryRun(write Write) Write {
	write.DryRun = true
	return write
}

// difference returns the merge patch that makes a change to an object, or nil if it changes nothing.
func difference[T Object](seen T, change func(T)) []byte {
	changed := seen.DeepCopyObject().(T)
	if change(changed); equality.Semantic.DeepEqual(seen, changed) {
		return nil
	}
	patch, _ := jsonpatch.CreateMergePatch(encode(seen), encode(changed)) // Both are our own JSON.
	return patch
}

// patch returns the step that makes a change to an object, if it changes anything. It writes no other field.
func patch[T Object](seen T, change func(T)) *Step {
	changes := difference(seen, change)
	if changes == nil {
		return nil
	}
	write := against(Patch, seen)
	preconditions := fmt.Appendf(nil, `{"metadata":{"uid":%q,"resourceVersion":%q}}`, write.UID, write.Version)
	write.Body, _ = jsonpatch.MergeMergePatches(changes, preconditions)
	return act(write)
}

// annotate sets an annotation, or with no value removes it.
func annotate(object Object, key, value string) {
	annotations := object.GetAnnotations()
	if value == "" {
		delete(annotations, key)
		return
	} else if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	object.SetAnnotations(annotations)
}

func leaving(object Object) bool { return object.GetDeletionTimestamp() != nil }
