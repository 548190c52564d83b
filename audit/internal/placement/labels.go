package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// Labels that GKE puts on nodes.
const (
	PoolLabel           = "cloud.google.com/gke-nodepool"
	FamilyLabel         = pin.FamilyLabel
	ClassLabel          = pin.ClassLabel
	ZoneLabel           = pin.ZoneLabel
	DiskTypeLabelPrefix = "disk-type.gke.io/"

	BootDiskLabel       = "cloud.google.com/gke-boot-disk"
	distributionLabel   = "cloud.google.com/gke-os-distribution"
	provisioningLabel   = "cloud.google.com/gke-provisioning"
	spotLabel           = "cloud.google.com/gke-spot"
	preemptibleLabel    = "cloud.google.com/gke-preemptible"
	gpuLabel            = "cloud.google.com/gke-accelerator"
	tpuLabel            = "cloud.google.com/gke-tpu-accelerator"
	tpuTopologyLabel    = "cloud.google.com/gke-tpu-topology"
	sandboxLabel        = "sandbox.gke.io/runtime"
	metadataServerLabel = "iam.gke.io/gke-metadata-server-enabled"
	betaArchLabel       = "beta.kubernetes.io/arch"
	betaOSLabel         = "beta.kubernetes.io/os"
)

// The first GKE versions with each feature.
const (
	DiskTopologySince = "1.34.1-gke.2541000"
	classAloneSince   = "1.33.3-gke.1136000"
	noScaleUpSince    = "1.33.0-gke.0"
)

// modelled holds GKE's labels whose value on a pool's next node follows from the pool's config.
var modelled = []string{
	PoolLabel, FamilyLabel, ZoneLabel, ClassLabel, BootDiskLabel, distributionLabel, provisioningLabel,
	spotLabel, preemptibleLabel, gpuLabel, tpuLabel, tpuTopologyLabel, sandboxLabel, metadataServerLabel,
	betaArchLabel, betaOSLabel, corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelHostname,
	corev1.LabelInstanceType, corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
}

// OwnedByGKE reports whether a label or taint key is GKE's or Kubernetes' own, not a user's.
func OwnedByGKE(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return prefixed && (domain == "cloud.google.com" || strings.HasSuffix(domain, ".gke.io") ||
		slices.Contains([]string{"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io"}, domain))
}

func unmodelled(key string) bool {
	return OwnedByGKE(key) && !slices.Contains(modelled, key) && !strings.HasPrefix(key, DiskTypeLabelPrefix)
}

// OlderThan reports whether a GKE version is known to precede another.
func OlderThan(have, want string) bool {
	parsed, err := version.ParseSemantic(have)
	return err == nil && parsed.LessThan(version.MustParseSemantic(want))
}

// ZoneOf returns a node's zone, or "".
func ZoneOf(node *corev1.Node) string {
	vm, _ := inventory.ParseProviderID(node.Spec.ProviderID)
	return cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[ZoneLabel], node.Labels[corev1.LabelFailureDomainBetaZone], vm.Location)
}

// inZone returns a copy of the labels with the zone under each of its names.
func inZone(labels map[string]string, zone string) map[string]string {
	placed := make(map[string]string, len(labels)+5)
	maps.Copy(placed, labels)
	if zone == "" {
		return placed
	}
	placed[ZoneLabel], placed[corev1.LabelTopologyZone], placed[corev1.LabelFailureDomainBetaZone] = zone, zone, zone
	region := inventory.RegionOf(zone)
	placed[corev1.LabelTopologyRegion], placed[corev1.LabelFailureDomainBetaRegion] = region, region
	return placed
}

// machineLabels returns the labels that follow from the machine alone.
func (e *Engine) machineLabels(machine table.Machine, gkeVersion string) map[string]string {
	arch := "amd64"
	if row, _ := e.Table.Row(machine); row.Arm {
		arch = "arm64"
	}
	labels := map[string]string{
		FamilyLabel: machine.Series(), corev1.LabelArchStable: arch, betaArchLabel: arch,
		corev1.LabelOSStable: "linux", betaOSLabel: "linux",
	}
	if machine.Shape() != "" {
		labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelInstanceType] = machine.Type, machine.Type
	}
	if OlderThan(gkeVersion, DiskTopologySince) {
		return labels
	}
	for diskType := range e.Table.DiskTypes {
		if e.Table.Labelled(diskType, machine) {
			labels[DiskTypeLabelPrefix+diskType] = "true"
		}
	}
	return labels
}

// nextLabels returns the labels of the pool's next node, apart from its zone and name.
func (e *Engine) nextLabels(pool *Pool) map[string]string {
	labels := e.machineLabels(pool.Machine, pool.Version)
	set := func(key, value string, when bool) {
		if when && value != "" {
			labels[key] = value
		}
	}
	row, _ := e.Table.Row(pool.Machine)
	distribution, _, _ := strings.Cut(strings.ToLower(cmp.Or(pool.ImageType, "cos")), "_")
	set(distributionLabel, distribution, true)
	set(corev1.LabelOSStable, "windows", pool.windows())
	set(betaOSLabel, "windows", pool.windows())
	set(BootDiskLabel, pool.BootDiskType, true)
	set(provisioningLabel, "standard", true)
	set(provisioningLabel, "spot", pool.Spot)
	set(provisioningLabel, "preemptible", pool.Preemptible)
	set(spotLabel, "true", pool.Spot)
	set(preemptibleLabel, "true", pool.Preemptible)
	set(sandboxLabel, pool.Sandbox, true)
	set(metadataServerLabel, "true", pool.MetadataServer)
	set(tpuTopologyLabel, pool.TPUTopology, true)
	if len(row.Accelerators) > 0 {
		set(tpuLabel, row.Accelerators[0], row.BuiltIn == "tpu")
		set(gpuLabel, row.Accelerators[0], row.BuiltIn == "gpu")
	}
	for _, accelerator := range pool.Accelerators {
		set(gpuLabel, accelerator.Type, true)
	}
	if sibling := pool.sibling(); sibling != nil {
		adoptLabels(labels, sibling, pool.describes(sibling))
	}
	maps.Copy(labels, pool.GKELabels)
	maps.Copy(labels, pool.Labels)
	labels[PoolLabel] = pool.Name
	return labels
}

// adoptLabels takes GKE's labels from a node of the pool. Those about the machine hold only if it is the same.
func adoptLabels(labels map[string]string, sibling *corev1.Node, sameMachine bool) {
	if sameMachine {
		maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, DiskTypeLabelPrefix) })
	}
	for key, value := range sibling.Labels {
		if unmodelled(key) || sameMachine && OwnedByGKE(key) {
			labels[key] = value
		}
	}
}
