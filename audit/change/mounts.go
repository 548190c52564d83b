package change

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// Mounts says what a declared pod does with its volumes. Live objects are cut down, and do not show that.
type Mounts struct {
	// paths gives, by a volume's name, where containers have it.
	paths map[string][]string
	// scratch names the emptyDir volumes.
	scratch []string
}

// MountsOf takes a spec that is not cut down yet.
func MountsOf(spec *corev1.PodSpec) Mounts {
	m := Mounts{paths: map[string][]string{}}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, mount := range container.VolumeMounts {
			m.paths[mount.Name] = append(m.paths[mount.Name], mount.MountPath)
		}
		for _, device := range container.VolumeDevices {
			m.paths[device.Name] = append(m.paths[device.Name], device.DevicePath)
		}
	}
	for _, volume := range spec.Volumes {
		// The API server makes an emptyDir of a volume without a source.
		if volume.EmptyDir != nil || volume.VolumeSource == (corev1.VolumeSource{}) {
			m.scratch = append(m.scratch, volume.Name)
		}
	}
	return m
}

// noteUnmounted notes the claims whose place an emptyDir takes, or that stay in the pod while no container has them any more.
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
		was := put.MountsBefore.pathsOf(had[claim])
		replaced := slices.ContainsFunc(put.Mounts.scratch, func(volume string) bool {
			return len(has[claim]) == 0 && slices.Contains(had[claim], volume) ||
				slices.ContainsFunc(put.Mounts.paths[volume], func(path string) bool { return slices.Contains(was, path) })
		})
		switch {
		case !o.atStake(claim) || len(put.Mounts.pathsOf(has[claim])) > 0:
		case replaced:
			o.abandon(claim, removal{part, "gives " + ref.String() + " an emptyDir in its place"},
				"Keep the claim mounted. If its data is no longer needed, suppress this finding.")
		case len(was) > 0 && len(has[claim]) > 0:
			o.abandon(claim, removal{part, "leaves no container of " + ref.String() + " that mounts it"},
				"Keep its volumeMounts entry. If its data is no longer needed, take the volume out too.")
		}
	}
}

func (m Mounts) pathsOf(volumes []string) (paths []string) {
	for _, volume := range volumes {
		paths = append(paths, m.paths[volume]...)
	}
	return paths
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
