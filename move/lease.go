package move

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// leaseTime is how long a mover that was killed keeps others out.
	leaseTime = 10 * time.Second
	renewTime = 2 * time.Second
	// clockSkew is how far another machine's clock is trusted. Within that, a mover times the lease itself.
	clockSkew = time.Minute
)

var errTakenOver = errors.New("another mover has taken over")

// lease lets one mover at a time act on a workload. Unlike a leader election, it outlives an outage of the API server:
// a mover whose renewals failed goes on if nobody has taken the lease since.
type lease struct {
	cluster Cluster
	key     Key
	holder  string

	mu      sync.Mutex
	renewed time.Time
}

// acquire waits out a lease that nobody renews, and refuses one that somebody does.
func (l *lease) acquire(ctx context.Context, say func(string, ...any)) error {
	var first *coordinationv1.Lease
	for since := time.Now(); ; {
		seen, err := l.read(ctx)
		if err != nil {
			return err
		}
		if seen != nil && first == nil {
			first = seen
		}
		switch holder := holderOf(seen); {
		case holder == "" || holder == l.holder:
		case seen.ResourceVersion != first.ResourceVersion:
			return fmt.Errorf("another mover is at work on it: %s. Let that end, or stop it", holder)
		case time.Since(since) < leaseTime && time.Since(ptr.Deref(seen.Spec.RenewTime, metav1.MicroTime{}).Time) < leaseTime+clockSkew:
			if seen == first {
				say("Waiting up to %s to see whether %s is still at work on it.", leaseTime, holder)
				first = seen.DeepCopy()
			}
			if err := sleep(ctx, renewTime/4); err != nil {
				return err
			}
			continue
		}
		if err := l.write(ctx, seen); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
}

func holderOf(seen *coordinationv1.Lease) string {
	if seen == nil {
		return ""
	}
	return ptr.Deref(seen.Spec.HolderIdentity, "")
}

func (l *lease) read(ctx context.Context) (*coordinationv1.Lease, error) {
	object, err := l.cluster.Get(ctx, l.key)
	seen, _ := object.(*coordinationv1.Lease)
	return seen, err
}

func (l *lease) write(ctx context.Context, seen *coordinationv1.Lease) error {
	now := time.Now()
	spec := coordinationv1.LeaseSpec{HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseTime.Seconds())), RenewTime: &metav1.MicroTime{Time: now}}
	var err error
	if seen == nil {
		err = l.create(ctx, spec)
	} else if step := patch(seen, func(own *coordinationv1.Lease) { own.Spec = spec }); step != nil {
		err = l.cluster.Write(ctx, step.Actions[0].(Write))
	}
	if err == nil {
		l.renewed = now
	}
	return err
}

func (l *lease) create(ctx context.Context, spec coordinationv1.LeaseSpec) error {
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: l.key.Namespace}}
	found, err := l.cluster.Get(ctx, keyOf(namespace))
	if err == nil && found == nil {
		err = l.cluster.Write(ctx, create(namespace))
	}
	if err != nil {
		return err
	}
	return l.cluster.Write(ctx, create(&coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: l.key.Name}, Spec: spec,
	}))
}

// check renews the lease if that is due. After it has passed, nobody else can have the lease for most of leaseTime.
func (l *lease) check(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) < renewTime {
		return nil
	}
	seen, err := l.read(ctx)
	if err != nil {
		return err
	} else if holderOf(seen) != l.holder {
		return errTakenOver
	}
	return l.write(ctx, seen)
}

// keep renews the lease during long actions, until ctx ends. It ends ctx itself if the lease is lost.
func (l *lease) keep(ctx context.Context, lost context.CancelCauseFunc) {
	for sleep(ctx, renewTime/2) == nil {
		if err := l.check(ctx); errors.Is(err, errTakenOver) {
			lost(err)
		}
	}
}

// release only saves the next mover a wait, so its errors do not matter.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewTime)
	defer cancel()
	if seen, _ := l.read(ctx); holderOf(seen) == l.holder {
		_ = l.cluster.Write(ctx, against(Delete, seen))
	}
}
