package fleet

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	csiDriver         = "pd.csi.storage.gke.io"
	inTreeProvisioner = "kubernetes.io/gce-pd"
)

// Class returns the StorageClass, creating it for the PD CSI driver, waiting for the first consumer, if it is new.
func (c *Cluster) Class(name, diskType string) *storagev1.StorageClass {
	if c.classes[name] == nil {
		c.Add(&storagev1.StorageClass{
			ObjectMeta:           metav1.ObjectMeta{Name: name},
			Provisioner:          csiDriver,
			Parameters:           map[string]string{"type": diskType},
			ReclaimPolicy:        new(corev1.PersistentVolumeReclaimDelete),
			VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
			AllowVolumeExpansion: new(true),
		})
	}
	return c.classes[name]
}

// StockClasses adds the classes that GKE installs: standard-rwo (the default), premium-rwo and standard.
func (c *Cluster) StockClasses() {
	c.Class("standard-rwo", "pd-balanced").Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	c.Class("premium-rwo", "pd-ssd")
	standard := c.Class("standard", "pd-standard")
	standard.Provisioner = inTreeProvisioner
	standard.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
}

// classFor returns the class that would provision the volume: TYPE, with -regional and -in-tree where they apply.
func (c *Cluster) classFor(spec volumeSpec) *storagev1.StorageClass {
	name := spec.diskType
	replicated := len(spec.zones) > 1 && spec.diskType != highAvailability
	if replicated {
		name += "-regional"
	}
	if spec.inTree {
		name += "-in-tree"
	}
	class := c.Class(name, spec.diskType)
	if replicated {
		class.Parameters["replication-type"] = "regional-pd"
	}
	if spec.inTree {
		class.Provisioner = inTreeProvisioner
	}
	return class
}
