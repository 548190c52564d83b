package fleet

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// machine is what a machine type's name says of it. These facts are kept apart from the
// product's compatibility table on purpose: a fleet built from that table could not test it.
type machine struct {
	name, series string
	cpus, mib    int64
}

var (
	armSeries      = []string{"t2a", "c4a", "n4a", "a4x", "e4a"}
	hyperdiskOnly  = strings.Fields("a4 a4x c4 c4a c4d c4n ct6e e4 e4a g4 h4d m4 m4n n4 n4a n4d tpu7x x4 x5 z4d z4m")
	sharedCoreMiB  = map[string]int64{"f1-micro": 614, "g1-small": 1740, "e2-micro": 1024, "e2-small": 2048, "e2-medium": 4096}
	mibPerCPU      = map[string]int64{"highcpu": 2048, "highmem": 8192, "megamem": 14336, "ultramem": 24576}
	smallerHighCPU = []string{"e2", "n1", "n2", "n2d"}
)

// attachSteps holds, for a series, the driver's count up to each number of vCPUs.
var attachSteps = map[string][]struct {
	cpus  int64
	count int32
}{
	"c4":  {{2, 7}, {4, 15}, {24, 31}, {48, 63}},
	"c4a": {{2, 7}, {8, 15}, {48, 31}, {1 << 20, 63}},
	"c4d": {{2, 3}, {4, 7}, {8, 15}, {96, 31}, {192, 63}},
	"n4":  {{8, 15}, {1 << 20, 31}},
	"n4a": {{8, 15}, {1 << 20, 31}},
	"n4d": {{8, 15}, {1 << 20, 31}},
	"x4":  {{1 << 20, 39}},
}

func parseMachine(name string) machine {
	name = strings.ToLower(name)
	parts := strings.Split(name, "-")
	if parts[0] == "custom" {
		parts = append([]string{"n1"}, parts...)
	}
	parts = append(parts, "", "", "")
	m := machine{name: name, series: parts[0], cpus: 2}
	if mib, ok := sharedCoreMiB[name]; ok {
		m.mib = mib
		return m
	}
	if cpus, err := strconv.ParseInt(parts[2], 10, 64); err == nil {
		m.cpus = cpus
	} else if chips, err := strconv.ParseInt(strings.TrimRight(parts[2], "gt"), 10, 64); err == nil {
		m.cpus = 12 * chips // Accelerator shapes name their chips, not their vCPUs.
	}
	m.mib = m.cpus * 4096
	switch family := parts[1]; {
	case family == "custom":
		if mib, err := strconv.ParseInt(parts[3], 10, 64); err == nil {
			m.mib = mib
		}
	case family == "highcpu" && slices.Contains(smallerHighCPU, m.series):
		m.mib = m.cpus * 1024
	case mibPerCPU[family] > 0:
		m.mib = m.cpus * mibPerCPU[family]
	}
	return m
}

func (m machine) metal() bool { return strings.HasSuffix(m.name, "-metal") }

func (m machine) arch() string {
	if slices.Contains(armSeries, m.series) {
		return "arm64"
	}
	return "amd64"
}

func (m machine) hyperdiskOnly() bool {
	return m.metal() || strings.HasPrefix(m.name, "a3-ultragpu") || slices.Contains(hyperdiskOnly, m.series)
}

func (m machine) bootDiskType() string {
	if m.hyperdiskOnly() {
		return "hyperdisk-balanced"
	}
	return "pd-balanced"
}

// attachLimit is the count that the PD CSI driver publishes, which leaves out the boot disk.
func (m machine) attachLimit() int32 {
	switch {
	case sharedCoreMiB[m.name] > 0, m.series == "c3" && m.metal():
		return 15
	case m.series == "a4x" && strings.HasSuffix(m.name, "-1g"):
		return 63
	}
	for _, step := range attachSteps[m.series] {
		if m.cpus <= step.cpus {
			return step.count
		}
	}
	return 127
}

func (m machine) capacity() corev1.ResourceList { return resources(m.cpus*1000, m.mib) }

// allocatable is the capacity less what GKE reserves, in falling shares of each further core and GiB.
func (m machine) allocatable() corev1.ResourceList {
	band := func(total, from, to int64) int64 { return max(0, min(total, to)-from) }
	milli := 60 + 10*band(m.cpus, 1, 2) + 5*band(m.cpus, 2, 4) + 5*band(m.cpus, 4, m.cpus)/2
	if sharedCoreMiB[m.name] > 0 {
		milli = 1060
	}
	const gib, eviction = 1024, 100
	mib := eviction + (25*band(m.mib, 0, 4*gib)+20*band(m.mib, 4*gib, 8*gib)+10*band(m.mib, 8*gib, 16*gib)+
		6*band(m.mib, 16*gib, 128*gib)+2*band(m.mib, 128*gib, m.mib))/100
	return resources(m.cpus*1000-milli, m.mib-mib)
}

func resources(milliCPU, mib int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(mib<<20, resource.BinarySI),
		corev1.ResourceEphemeralStorage: gibibytes(44),
		corev1.ResourcePods:             *resource.NewQuantity(110, resource.DecimalSI),
	}
}

func gibibytes(n int64) resource.Quantity { return *resource.NewQuantity(n<<30, resource.BinarySI) }
