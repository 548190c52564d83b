package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	compute "google.golang.org/api/compute/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// State is what is there, for one decision. It reads each thing when it is first asked for, and then keeps to that answer.
type State struct {
	ctx     context.Context
	cluster Cluster
	cloud   Cloud
	now     time.Time
	known   map[any]any
}

// unread unwinds a decision that asked for something that could not be read. So no rule can take that for absent.
type unread struct{ error }

// errChanged ends a decision whose reads do not fit together.
var errChanged = errors.New("an object changed while it was read")

func (s *State) changedWhileRead() { panic(unread{errChanged}) }

// observe makes a decision from a new State.
func observe[T any](ctx context.Context, mover *Mover, request Request, decide func(Request, *State) T) (decision T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case unread:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	return decide(request, &State{ctx: ctx, cluster: mover.Cluster, cloud: mover.Cloud, now: time.Now().UTC(), known: map[any]any{}}), nil
}

func once[T any](s *State, key any, what string, read func() (T, error)) T {
	if _, known := s.known[key]; !known {
		value, err := read()
		if err != nil {
			panic(unread{fmt.Errorf("read %s: %w", what, err)})
		}
		s.known[key] = value
	}
	value, _ := s.known[key].(T)
	return value
}

// get returns nil if there is no such object.
func get[T Object](s *State, kind Kind, namespace, name string) (object T) {
	if key := (Key{kind, namespace, name}); name != "" {
		object, _ = once(s, key, key.String(), func() (Object, error) { return s.cluster.Get(s.ctx, key) }).(T)
	}
	return object
}

func list[T Object](s *State, kind Kind, namespace string) []T {
	type typed Key
	return once(s, typed{Kind: kind, Namespace: namespace}, kind.Resource, func() (all []T, _ error) {
		for _, object := range s.objects(kind, namespace) {
			all = append(all, object.(T))
		}
		return all, nil
	})
}

func (s *State) objects(kind Kind, namespace string) []Object {
	return once(s, Key{Kind: kind, Namespace: namespace}, kind.Resource, func() ([]Object, error) { return s.cluster.List(s.ctx, kind, namespace) })
}

// objectsIfAllowed is for those of other tools, which the user need not have the right to see.
func (s *State) objectsIfAllowed(kind Kind, namespace string) (objects []Object, allowed bool) {
	key := Key{Kind: kind, Namespace: namespace}
	type mayList Key
	allowed = once(s, mayList(key), kind.Resource, func() (bool, error) {
		objects, err := s.cluster.List(s.ctx, kind, namespace)
		if s.known[key] = objects; apierrors.IsForbidden(err) {
			return false, nil
		}
		return true, err
	})
	return s.objects(kind, namespace), allowed
}

func (s *State) disk(ref inventory.Ref) *compute.Disk {
	return once(s, ref, "disk "+ref.Name, func() (*compute.Disk, error) { return s.cloud.Disk(s.ctx, ref) })
}

func (s *State) snapshot(project, name string) *compute.Snapshot {
	return once(s, [2]string{project, name}, "snapshot "+name, func() (*compute.Snapshot, error) { return s.cloud.Snapshot(s.ctx, project, name) })
}

// copiesOf lists the disks in a location that are labelled as copies of the disk with this id.
func (s *State) copiesOf(where inventory.Ref, id string) []*compute.Disk {
	return once(s, [2]any{where, id}, "disks", func() ([]*compute.Disk, error) { return s.cloud.Disks(s.ctx, where, copyLabel, id) })
}

func (s *State) snapshotsOf(project, id string) []*compute.Snapshot {
	return once(s, [2]any{project, id}, "snapshots", func() ([]*compute.Snapshot, error) { return s.cloud.Snapshots(s.ctx, project, copyLabel, id) })
}
