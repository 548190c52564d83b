package change

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// Mounts says what a declared pod does with its volumes. Live objects are cut down, and do not show that.
type Mounts struct {
	mounts []mount
	// blank gives the kind of each volume that holds none of a claim's data, by its name.
	blank map[string]string
}

type mount struct{ container, path, volume string }

// MountsOf takes a spec that is not cut down yet. Init containers do not count: one that only sets a disk's owner may well keep its mount.
func MountsOf(spec *corev1.PodSpec) Mounts {
	m := Mounts{blank: map[string]string{}}
	for _, container := range spec.Containers {
		for _, each := range container.VolumeMounts {
			m.mounts = append(m.mounts, mount{container.Name, path.Clean(each.MountPath), each.Name})
		}
		for _, device := range container.VolumeDevices {
			m.mounts = append(m.mounts, mount{container.Name, path.Clean(device.DevicePath), device.Name})
		}
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.EmptyDir != nil, volume.VolumeSource == corev1.VolumeSource{}: // The API server makes an emptyDir of the latter.
			m.blank[volume.Name] = "an emptyDir"
		case volume.HostPath != nil:
			m.blank[volume.Name] = "a hostPath"
		case volume.Ephemeral != nil:
			m.blank[volume.Name] = "an ephemeral volume"
		}
	}
	return m
}

func (m Mounts) of(volumes []string) []mount {
	return without(m.mounts, func(each mount) bool { return !slices.Contains(volumes, each.volume) })
}

// blankFor returns the kind of blank volume that a container now has in place of a mount, or "". Kept holds the claim's mounts that are left.
func (m Mounts) blankFor(old mount, kept []mount) string {
	if slices.ContainsFunc(kept, func(each mount) bool { return each.container == old.container }) {
		return ""
	}
	for _, now := range m.mounts {
		// Where no container keeps the claim, the one that had it may have a new name.
		if now.path == old.path && (now.container == old.container || len(kept) == 0) && m.blank[now.volume] != "" {
			return m.blank[now.volume]
		}
	}
	return ""
}

// noteUnmounted notes the claims whose place a blank volume takes, or that stay in the pod while no container has them any more.
// To take a volume out with its mounts is to be done with it.
func (o *overlay) noteUnmounted(w, next *workload.Workload) {
	ref := refOf(w.Kind, w.Meta)
	part := o.touched[ref].part
	if part == nil || !next.Lasting() || !wantsPods(next) {
		return
	}
	put, _ := part.Action.(Put)
	had, has := volumesByClaim(w), volumesByClaim(next)
	for _, claim := range allClaims(w) {
		was, kept, blank := put.MountsBefore.of(had[claim]), put.Mounts.of(has[claim]), ""
		for _, old := range was {
			blank = cmp.Or(blank, put.Mounts.blankFor(old, kept))
		}
		for _, volume := range had[claim] {
			if len(has[claim]) == 0 {
				blank = cmp.Or(blank, put.Mounts.blank[volume]) // Its name tells even without a base.
			}
		}
		switch {
		case !o.atStake(claim):
		case blank != "":
			o.abandon(claim, removal{part, "gives " + ref.String() + " " + blank + " in its place"}, "Keep the claim mounted.")
		case len(was) > 0 && len(kept) == 0 && len(has[claim]) > 0:
			o.abandon(claim, removal{part, "leaves no container of " + ref.String() + " that mounts it"}, "Keep its volumeMounts entry.")
		}
	}
}

// volumesByClaim gives the names under which the workload's pods have each claim.
func volumesByClaim(w *workload.Workload) map[Ref][]string {
	names := map[Ref][]string{}
	for _, volume := range w.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			claim := Ref{claimKind, w.Meta.Namespace, source.ClaimName}
			names[claim] = append(names[claim], volume.Name)
		}
	}
	if w.StatefulSet != nil {
		for claim, template := range claimsOfReplicas(w.StatefulSet, max(w.Replicas, 1)) {
			names[claim] = append(names[claim], template.Name)
		}
	}
	return names
}
