package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// validate refuses what the API server would, in the fields that decide a verdict.
func validate(kind string, object kinds.Object) error {
	var err error
	if spec := kinds.PodSpecOf(object); spec != nil {
		err = validPod(kinds.PodPath(kind)+"spec", spec)
	}
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		err = cmp.Or(validReplicas(o.Spec.Replicas), err)
		for i := range o.Spec.VolumeClaimTemplates {
			path, claim := fmt.Sprintf("spec.volumeClaimTemplates[%d]", i), &o.Spec.VolumeClaimTemplates[i]
			err = cmp.Or(err, needs(claim.Name != "", path+".metadata.name"), validClaim(path+".spec", &claim.Spec))
		}
	case *appsv1.Deployment:
		return cmp.Or(validReplicas(o.Spec.Replicas), err,
			oneOf("spec.strategy.type", o.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType, appsv1.RecreateDeploymentStrategyType))
	case *appsv1.ReplicaSet:
		return cmp.Or(validReplicas(o.Spec.Replicas), err)
	case *corev1.PersistentVolumeClaim:
		return validClaim("spec", &o.Spec)
	case *corev1.PersistentVolume:
		return cmp.Or(needs(!o.Spec.Capacity.Storage().IsZero(), "spec.capacity.storage"), validModes("spec", o.Spec.AccessModes))
	case *storagev1.StorageClass:
		return cmp.Or(needs(o.Provisioner != "", "provisioner"),
			oneOf("volumeBindingMode", ptr.Deref(o.VolumeBindingMode, ""), storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer))
	}
	return err
}

func needs(there bool, path string) error {
	if there {
		return nil
	}
	return missing(path, "")
}

// oneOf takes an empty value too, which gets a default.
func oneOf[T ~string](path string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return &fieldError{path, fmt.Sprintf("must be one of %v", allowed)}
}

func validReplicas(replicas *int32) error {
	if ptr.Deref(replicas, 0) < 0 {
		return &fieldError{"spec.replicas", "must not be negative"}
	}
	return nil
}

func validModes(path string, modes []corev1.PersistentVolumeAccessMode) error {
	err := needs(len(modes) > 0, path+".accessModes")
	for i, mode := range modes {
		err = cmp.Or(err, oneOf(fmt.Sprintf("%s.accessModes[%d]", path, i), mode,
			corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadOnlyMany, corev1.ReadWriteMany))
	}
	return err
}

func validClaim(path string, spec *corev1.PersistentVolumeClaimSpec) error {
	size := spec.Resources.Requests.Storage()
	if size.Sign() < 0 {
		return &fieldError{path + ".resources.requests.storage", "must not be negative"}
	}
	return cmp.Or(needs(!size.IsZero(), path+".resources.requests.storage"), validModes(path, spec.AccessModes),
		oneOf(path+".volumeMode", ptr.Deref(spec.VolumeMode, ""), corev1.PersistentVolumeFilesystem, corev1.PersistentVolumeBlock))
}

func validPod(path string, spec *corev1.PodSpec) error {
	if len(spec.Containers) == 0 {
		return missing(path+".containers", "if this is a patch, check what kustomize build prints")
	}
	var err error
	for i, t := range spec.Tolerations {
		at := fmt.Sprintf("%s.tolerations[%d]", path, i)
		err = cmp.Or(err,
			oneOf(at+".operator", t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt),
			oneOf(at+".effect", t.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute))
	}
	for i, volume := range spec.Volumes {
		at := fmt.Sprintf("%s.volumes[%d]", path, i)
		if claim := volume.PersistentVolumeClaim; claim != nil {
			err = cmp.Or(err, needs(claim.ClaimName != "", at+".persistentVolumeClaim.claimName"))
		}
		if volume.Ephemeral != nil {
			template := cmp.Or(volume.Ephemeral.VolumeClaimTemplate, &corev1.PersistentVolumeClaimTemplate{})
			err = cmp.Or(err, validClaim(at+".ephemeral.volumeClaimTemplate.spec", &template.Spec))
		}
	}
	if affinity := spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		err = cmp.Or(err, validAffinity(path+".affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution",
			affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution))
	}
	return err
}

func validAffinity(path string, required *corev1.NodeSelector) error {
	if required == nil {
		return nil
	}
	_, err := nodeaffinity.NewNodeSelector(required, field.WithPath(field.NewPath(path)))
	for {
		// Its aggregates do not unwrap.
		all, ok := err.(interface{ Errors() []error }) //nolint:errorlint
		if !ok {
			break
		}
		err = all.Errors()[0]
	}
	if wrong, ok := errors.AsType[*field.Error](err); ok {
		return &fieldError{wrong.Field, "is not valid: " + wrong.Detail}
	}
	return needs(len(required.NodeSelectorTerms) > 0, path+".nodeSelectorTerms")
}
