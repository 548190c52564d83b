package move

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// scriptRecord is a record without a version, as the bash script of the first release wrote it.
type scriptRecord struct {
	Phase      Phase
	Try        int
	OneAtATime bool `json:"one_at_a_time"`
	Plan       struct {
		Subject, Series string
		Workloads       []string
		Volumes         []struct {
			Claim, Volume, Project, Scope, Location, Disk, ID string
			Zones                                             []string
			From, To                                          moveplan.Disk
			Slower                                            bool
		}
		Staying   map[string]string
		Templates map[string]map[string]moveplan.Template
		Classes   []*storagev1.StorageClass
		Pin       pin.Edit
		Avoid     moveplan.Sides
		ScalesUp  moveplan.Sides `json:"scales_up"`
	}
	Original struct {
		OtherClaims []string `json:"other_claims"`
		Workloads   map[string]struct {
			Pin           scriptPin
			Templates     []corev1.PersistentVolumeClaim
			EmptyAffinity bool `json:"empty_affinity"`
			HadPods       bool `json:"had_pods"`
		}
		Volumes map[string]struct {
			Spec   corev1.PersistentVolumeClaimSpec
			Policy corev1.PersistentVolumeReclaimPolicy
		}
	}
	NewPins map[string]scriptPin `json:"new_pins"`
	Restore map[string]struct {
		Replicas       *int32
		Suspend        bool
		UpdateStrategy *appsv1.StatefulSetUpdateStrategy
		Retention      appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy"`
	}
	Claims    map[string]metav1.ObjectMeta
	Copies    map[string][]string
	Replacing json.RawMessage
}

type scriptPin struct {
	NodeSelector map[string]string
	NodeAffinity corev1.NodeAffinity
	Tolerations  []corev1.Toleration
}

func (p scriptPin) pin() pin.Pin {
	return pin.Pin{NodeSelector: p.NodeSelector, Required: p.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, Tolerations: p.Tolerations}
}

func parseScriptRecord(text string) (*record, error) {
	var old scriptRecord
	if err := json.Unmarshal([]byte(text), &old); err != nil {
		return nil, err
	}
	plan := old.Plan
	r := &record{
		Version: recordVersion, Phase: old.Phase, Try: old.Try, InTurn: old.OneAtATime, Others: old.Original.OtherClaims,
		Move:      moveplan.Move{Subject: plan.Subject, Series: plan.Series, Staying: plan.Staying, Pin: plan.Pin, Avoid: plan.Avoid, ScalesUp: plan.ScalesUp},
		Classes:   slices.DeleteFunc(plan.Classes, func(class *storagev1.StorageClass) bool { return class == nil || class.Provisioner == "" }),
		Workloads: map[string]*workloadRecord{}, Claims: map[string]*claimRecord{},
	}
	for _, ref := range plan.Workloads {
		kind, name, _ := strings.Cut(ref, "/")
		w := moveplan.Workload{Kind: kind, Name: name}
		if kind == "StatefulSet" {
			w.Templates = plan.Templates[name]
		}
		r.Move.Workloads = append(r.Move.Workloads, w)
	}
	for ref, original := range old.Original.Workloads {
		w := &workloadRecord{Before: original.Pin.pin(), Templates: original.Templates, EmptyAffinity: original.EmptyAffinity, HadPods: original.HadPods}
		if after, ok := old.NewPins[ref]; ok {
			w.After = new(after.pin())
		}
		if saved, ok := old.Restore[ref]; ok {
			w.Restore = &settings{saved.Replicas, saved.Suspend, saved.Retention.WhenScaled, saved.UpdateStrategy, true}
		}
		r.Workloads[ref] = w
	}
	for _, v := range plan.Volumes {
		r.Move.Volumes = append(r.Move.Volumes, moveplan.Volume{
			Claim: v.Claim, PV: v.Volume, ID: v.ID, Zones: v.Zones, From: v.From, To: v.To, Slower: v.Slower,
			Disk: inventory.Ref{Project: v.Project, Location: v.Location, Regional: v.Scope == "region", Name: v.Disk},
		})
		c := &claimRecord{Copies: old.Copies[v.Claim]}
		if original, ok := old.Original.Volumes[v.Claim]; ok {
			meta, switching := old.Claims[v.Claim]
			c.Policy, c.Request = cmp.Or(original.Policy, corev1.PersistentVolumeReclaimRetain), original.Spec.Resources.Requests
			c.Last, c.Switching = &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: original.Spec}, switching
		}
		r.Claims[v.Claim] = c
	}
	var replacing metav1.PartialObjectMetadata
	if json.Unmarshal(old.Replacing, &replacing) == nil && replacing.Name != "" {
		r.Remake = &remake{Kind: replacing.Kind, Name: replacing.Name, Successor: old.Replacing}
	}
	return r, r.check()
}
