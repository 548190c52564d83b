package move

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// recordsNamespace holds each move's record and lease. The workload's own users cannot write there.
const recordsNamespace = "fleetaudit-runbook"

const recordVersion = 1

// Phase is how far a move is.
type Phase string

// The phases. A record has one of the last four.
const (
	NotBegun    Phase = "not begun"
	Finished    Phase = "finished"
	Moving      Phase = "moving"
	Moved       Phase = "moved"
	RollingBack Phase = "rolling-back"
	RolledBack  Phase = "rolled-back"
)

// record holds what cannot be seen again later. It is saved in a ConfigMap before the step that hides it.
type record struct {
	Version int `json:"version"`
	// Phase is not stored as "phase", so that the first release's script fails on this record and leaves it alone.
	Phase Phase `json:"state"`
	// Try counts the moves since the first, so that one after a rollback takes new snapshots.
	Try     int                       `json:"try"`
	Move    moveplan.Move             `json:"move"`
	Classes []*storagev1.StorageClass `json:"classes,omitempty"`
	// InTurn is set for a StatefulSet that moves one replica at a time.
	InTurn bool `json:"in_turn,omitempty"`
	// Hooks holds the flags of the hooks that the run under way was given.
	Hooks []string `json:"hooks,omitempty"`
	// Workloads is by KIND/NAME, and Claims by name.
	Workloads map[string]*workloadRecord `json:"workloads,omitempty"`
	Claims    map[string]*claimRecord    `json:"claims,omitempty"`
	// Others holds the claims that the workloads had at the start, and that do not move.
	Others []string `json:"others,omitempty"`
	// Left holds the volumes that were taken out of the move.
	Left   []string `json:"left,omitempty"`
	Turn   *turn    `json:"turn,omitempty"`
	Remake *remake  `json:"remake,omitempty"`
}

type workloadRecord struct {
	// Before is the pin at the start. After is one for the new disks that its owners have given it since.
	Before pin.Pin  `json:"before"`
	After  *pin.Pin `json:"after,omitempty"`
	// EmptyAffinity is set if it had "affinity: {}", without which its pods would have another revision.
	EmptyAffinity bool                           `json:"empty_affinity,omitempty"`
	Templates     []corev1.PersistentVolumeClaim `json:"templates,omitempty"`
	HadPods       bool                           `json:"had_pods,omitempty"`
	// Restore holds its owners' values of the settings that the move overrides for a while.
	Restore *settings `json:"restore,omitempty"`
}

type settings struct {
	Replicas   *int32                                          `json:"replicas,omitempty"`
	Suspend    bool                                            `json:"suspend,omitempty"`
	WhenScaled appsv1.PersistentVolumeClaimRetentionPolicyType `json:"when_scaled,omitempty"`
	Strategy   *appsv1.StatefulSetUpdateStrategy               `json:"strategy,omitempty"`
	// Unmarked is set when the first release's script has overridden them, which left no mark on the workload.
	Unmarked bool `json:"unmarked,omitempty"`
}

type claimRecord struct {
	// Policy and Request are the old volume's reclaim policy and the claim's size at the start.
	Policy  corev1.PersistentVolumeReclaimPolicy `json:"policy,omitempty"`
	Request corev1.ResourceList                  `json:"request,omitempty"`
	// Copies names the new volumes of all tries, the latest last. Each has its disk's name.
	Copies []string `json:"copies,omitempty"`
	// Last is what the next claim of this name must keep, and names the volume with the latest data.
	// Switching is set from before the claim is deleted until that has it.
	Last      *corev1.PersistentVolumeClaim `json:"last,omitempty"`
	Switching bool                          `json:"switching,omitempty"`
}

// turn lasts from just before pods are stopped until they are back and their hook has passed.
type turn struct {
	// Pod is empty when all pods stop.
	Pod   string    `json:"pod,omitempty"`
	Since time.Time `json:"since"`
	// Back is set once their downtime has been told, which a later run could not measure.
	Back bool `json:"back,omitempty"`
}

// remake is a StatefulSet or a PersistentVolume that is being deleted and created again.
type remake struct {
	Kind string    `json:"kind"`
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
	// Successor is saved when the old object is deleted, and nobody can change it unseen any more.
	Successor json.RawMessage `json:"successor,omitempty"`
}

func recordName(subject string) string {
	return fmt.Sprintf("move-%.8x", sha256.Sum256([]byte(subject)))
}

func parseRecord(text string) (*record, error) {
	var head struct{ Version int }
	if err := json.Unmarshal([]byte(text), &head); err != nil {
		return nil, err
	}
	r := &record{}
	switch head.Version {
	case 0:
		return parseScriptRecord(text)
	case recordVersion:
		if err := json.Unmarshal([]byte(text), r); err != nil {
			return nil, err
		}
		return r, r.check()
	}
	return nil, fmt.Errorf("it has version %d, and this program reads up to %d: install the release that wrote it", head.Version, recordVersion)
}

func (r *record) check() error {
	if !slices.Contains([]Phase{Moving, Moved, RollingBack, RolledBack}, r.Phase) {
		return fmt.Errorf("%q is no phase of a move", r.Phase)
	}
	return (&moveplan.Plan{Classes: r.Classes, Moves: []moveplan.Move{r.Move}}).Validate()
}

func (r *record) underWay() bool { return r.Phase == Moving || r.Phase == RollingBack }

// resume adds what a runbook that was printed later knows. That one lacks whatever had moved by then, so the record leads.
func (r *record) resume(printed *moveplan.Move) {
	saved := &r.Move
	if len(printed.Volumes)+len(printed.Workloads) == 0 {
		return
	}
	saved.Staying = printed.Staying
	saved.ScalesUp.Old, saved.ScalesUp.New = printed.ScalesUp.Old, printed.ScalesUp.New
	if len(saved.Pin.Require) > 0 {
		saved.Pin.Drop = pin.AppendNew(saved.Pin.Drop, printed.Pin.Drop...)
		saved.Pin.Tolerations = pin.AppendNew(saved.Pin.Tolerations, printed.Pin.Tolerations...)
	}
	for _, v := range printed.Volumes {
		switch i := slices.IndexFunc(saved.Volumes, func(own moveplan.Volume) bool { return own.Claim == v.Claim }); {
		case i < 0 && !slices.Contains(r.Left, v.PV):
			saved.Volumes = append(saved.Volumes, v)
		case i >= 0 && saved.Volumes[i].PV == v.PV && saved.Series == printed.Series && saved.Volumes[i].To.Zone == v.To.Zone:
			v.To.Class = saved.Volumes[i].To.Class
			saved.Volumes[i].To = v.To
		}
	}
}

// save returns the step that stores the record as it is now, if that differs from what is stored.
func (m *move) save() *Step {
	text := string(encode(m.record))
	if m.stored != nil {
		return patch(m.stored, func(stored *corev1.ConfigMap) { stored.Data["record"] = text })
	}
	return act(create(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: recordsNamespace, Name: recordName(m.plan.Subject), Annotations: map[string]string{mark: m.plan.Subject}},
		Data:       map[string]string{"record": text},
	}))
}
