//go:build integration

package proof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// workload is a generated controller. Disks names those of its claims that are Compute Engine disks.
type workload struct {
	*fleet.Workload
	disks []string
	// templated is the volume that a StatefulSet's controller would add.
	templated []corev1.Volume
}

// pod returns the pod that the controller would create next.
func (w *workload) pod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: w.Meta.Name}, Spec: *w.Spec.DeepCopy()}
	pod.Spec.Volumes = append(pod.Spec.Volumes, w.templated...)
	return pod
}

func mounting(name, claim string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

func (g *generator) addWorkload(name string) {
	c, w, home := g.cluster, new(workload), oneOf(g, zones...)
	if g.chance(30) {
		diskType, options := g.disk("data-"+name+"-0", home)
		w.Workload = c.StatefulSet(namespace, name, diskType, options...)
		g.constrainVolume(w.Volumes[0].PV)
		w.disks = []string{w.Volumes[0].Claim.Name}
		w.templated = []corev1.Volume{mounting("data", w.disks[0])}
	} else {
		w.Workload = oneOf(g, c.Deployment, c.DaemonSet, c.Job, c.CronJob)(namespace, name)
	}
	for len(w.disks) == 0 || g.chance(25) {
		claim := fmt.Sprintf("%s-claim%d", name, len(w.Spec.Volumes))
		w.Spec.Volumes = append(w.Spec.Volumes, mounting(claim, claim))
		if g.addClaim(claim, home) {
			w.disks = append(w.disks, claim)
		}
	}
	for _, claim := range w.disks {
		g.types[claim] = cmp.Or(g.types[claim], g.zonal)
	}
	g.constrainPod(w.Spec)
	g.request(w.Spec)
	g.workloads = append(g.workloads, w)
}

// disk is mostly in the workload's home zone, since disks in two zones leave a pod nowhere to run.
func (g *generator) disk(claim, home string) (diskType string, options []fleet.VolumeOption) {
	if g.inTree && g.chance(25) {
		options = append(options, fleet.InTree())
	}
	if g.chance(30) {
		pair := g.some(2, zones)
		if !slices.Contains(pair, home) {
			pair[0] = home
		}
		g.types[claim] = g.regional
		return g.regional, append(options, fleet.Regional(pair[0], pair[1]))
	}
	if g.chance(10) {
		home = oneOf(g, zones...)
	}
	return g.zonal, append(options, fleet.InZone(home))
}

// addClaim reports whether the claim is a Compute Engine disk.
func (g *generator) addClaim(claim, home string) bool {
	switch {
	case g.chance(25):
		class := g.cluster.Class(claim, g.zonal)
		for range g.IntN(3) {
			labels := []corev1.TopologySelectorLabelRequirement{{Key: zoneLabel, Values: g.some(1+len(class.AllowedTopologies), zones)}}
			if g.chance(25) {
				labels = append(labels, corev1.TopologySelectorLabelRequirement{Key: "team", Values: g.some(2, teams)})
			}
			class.AllowedTopologies = append(class.AllowedTopologies, corev1.TopologySelectorTerm{MatchLabelExpressions: labels})
		}
		g.pending[claim] = true
		g.cluster.PendingClaim(namespace, claim, class.Name, "100Gi")
	case g.chance(20):
		g.addForeignVolume(claim)
		return false
	default:
		diskType, options := g.disk(claim, home)
		g.constrainVolume(g.cluster.Volume(namespace, claim, diskType, options...).PV)
	}
	return true
}

// addForeignVolume adds another driver's volume. No disk tells its zone, so only its labels and affinity hold the pod.
func (g *generator) addForeignVolume(claim string) {
	volume := g.cluster.Volume(namespace, claim, g.zonal)
	g.cluster.Project.RemoveDisk(volume.Disk)
	pv := volume.PV
	pv.Annotations, pv.Spec.CSI.Driver, pv.Spec.NodeAffinity = nil, "files.example.com", nil
	if g.chance(40) {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: g.terms()}
		return
	}
	pv.Labels = map[string]string{
		oneOf(g, corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone):     strings.Join(g.some(1+g.IntN(2), zones), "__"),
		oneOf(g, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion): oneOf(g, region, region, region, region, "us-west1"),
	}
}

// constrainVolume narrows a volume's node affinity, or leaves an in-tree one only its legacy labels.
func (g *generator) constrainVolume(pv *corev1.PersistentVolume) {
	if pv.Spec.GCEPersistentDisk != nil && g.chance(50) {
		pv.Spec.NodeAffinity = nil
		pv.Labels = map[string]string{corev1.LabelFailureDomainBetaZone: pv.Labels[corev1.LabelTopologyZone]}
		return
	}
	terms := pv.Spec.NodeAffinity.Required.NodeSelectorTerms
	for i := range terms {
		if g.chance(15) {
			more := g.term()
			terms[i].MatchExpressions, terms[i].MatchFields = append(terms[i].MatchExpressions, more.MatchExpressions...), more.MatchFields
		}
	}
}

func (g *generator) constrainPod(spec *corev1.PodSpec) {
	if g.chance(15) {
		key, values := g.label()
		spec.NodeSelector = map[string]string{key: oneOf(g, values...)}
	}
	affinity := new(corev1.NodeAffinity)
	if g.chance(40) {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = g.terms()
	}
	if g.chance(25) {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: g.term()}}
	}
	spec.Affinity = &corev1.Affinity{NodeAffinity: affinity}
	for range g.IntN(4) {
		spec.Tolerations = append(spec.Tolerations, g.toleration())
	}
	if g.chance(15) {
		spec.RuntimeClassName = new(fmt.Sprint("runtime", g.IntN(runtimeClasses)))
	}
}

// request keeps clear of the last few percent of a machine. For a pool without nodes, the audit calls those unknown.
func (g *generator) request(spec *corev1.PodSpec) {
	amount := func(name corev1.ResourceName, amounts ...string) corev1.ResourceRequirements {
		list := corev1.ResourceList{name: resource.MustParse(oneOf(g, amounts...))}
		if name == gpuResource || g.chance(30) {
			return corev1.ResourceRequirements{Limits: list}
		}
		return corev1.ResourceRequirements{Requests: list}
	}
	app := &spec.Containers[0]
	switch {
	case g.chance(15):
		app.Resources = amount(corev1.ResourceCPU, "3", "3", "4", "6", "8", "12", "200")
	case g.chance(10):
		app.Resources = amount(corev1.ResourceMemory, "10Gi", "16Gi", "20Gi", "40Gi", "900Gi")
	case g.chance(5):
		spec.Resources = new(amount(corev1.ResourceMemory, "10Gi", "20Gi", "40Gi"))
	case g.chance(4):
		app.Resources = amount(gpuResource, "1", "2")
	}
	if g.chance(15) {
		setup := corev1.Container{Name: "setup", Image: app.Image, Resources: amount(corev1.ResourceCPU, "1", "3", "6")}
		if g.chance(50) {
			setup.RestartPolicy = new(corev1.ContainerRestartPolicyAlways) // A sidecar adds to the pod's requests.
		}
		spec.InitContainers = []corev1.Container{setup}
	}
}
