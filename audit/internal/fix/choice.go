package fix

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// choice is the kind of disk to move to.
type choice struct {
	disk table.Disk
	// partial is set when some place in reach cannot attach it; unknown, when the table does not say for some.
	partial, unknown bool
}

type choiceKey struct {
	reaches                    string
	from                       table.Disk
	readMany, writeMany, stuck bool
}

func shared(volume *record.Volume, mode corev1.PersistentVolumeAccessMode) bool {
	return slices.Contains(volume.Modes, mode)
}

// alternatives returns the kinds of disk that keep the volume's redundancy and access modes, the most usual first.
// Hyperdisk Throughput is never one: it stays with one generation of machines.
func (f *Fixer) alternatives(volume *record.Volume) []table.Disk {
	types := []string{"hyperdisk-balanced", "hyperdisk-balanced-high-availability", "pd-balanced", "pd-ssd"}
	if shared(volume, corev1.ReadOnlyMany) {
		types = append(types, "hyperdisk-ml")
	}
	var disks []table.Disk
	for _, name := range types {
		disk, facts := table.Disk{Type: name, Regional: volume.Disk.Regional}, f.cluster.Judge.Table.DiskTypes[name]
		switch {
		case name == volume.Disk.Type:
		case !disk.Persistent() && facts.AlwaysRegional != disk.Regional:
		case shared(volume, corev1.ReadOnlyMany) && !facts.ReadOnlyMany:
		case shared(volume, corev1.ReadWriteMany) && (facts.SingleWriter || disk.Persistent()):
		default:
			disks = append(disks, disk)
		}
	}
	return disks
}

// choose prefers a type that attaches everywhere in reach. Failing that, it takes one for the places that refuse today's.
func (f *Fixer) choose(options []table.Disk, all, refusing []*placement.Target) choice {
	count := func(disk table.Disk, targets []*placement.Target, answer table.Answer) (n int) {
		for _, target := range targets {
			if f.cluster.Judge.Attach(f.Key.Project, disk, target.Machine).Answer == answer {
				n++
			}
		}
		return n
	}
	var best choice
	bestRank := 0
	for _, disk := range options {
		disk = f.cluster.Judge.Table.New(disk)
		c := choice{disk: disk, partial: count(disk, all, table.No) > 0, unknown: count(disk, all, table.Unknown) > 0}
		rank := 0
		switch {
		case !c.partial && !c.unknown:
			rank = 4
		case !c.partial:
			rank = 3
		case count(disk, refusing, table.Yes) > 0:
			rank = 2
		case count(disk, refusing, table.Unknown) > 0:
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = c, rank
		}
	}
	return best
}

func (f *Fixer) choiceFor(volume *record.Volume, waits []record.Wait) choice {
	key := choiceKey{from: volume.Disk, readMany: shared(volume, corev1.ReadOnlyMany), writeMany: shared(volume, corev1.ReadWriteMany), stuck: len(waits) > 0}
	for _, use := range volume.Uses {
		key.reaches += fmt.Sprintf("%p ", f.cluster.Outlook(volume, use))
	}
	if known, ok := f.choices[key]; ok && !key.stuck {
		return known
	}
	var all, refusing []*placement.Target
	for _, use := range volume.Uses {
		outlook := f.cluster.Outlook(volume, use)
		all, refusing = append(all, outlook.Reach.Targets...), append(refusing, outlook.Refusing...)
	}
	for _, wait := range waits {
		all, refusing = append(all, wait.On), append(refusing, wait.On)
	}
	f.choices[key] = f.choose(f.alternatives(volume), all, refusing)
	return f.choices[key]
}

// class returns a class that makes the disk, and the command that creates it if the cluster has none.
func (f *Fixer) class(disk table.Disk) (name string, commands []string) {
	if name := f.cluster.Classes[disk.String()]; name != "" {
		return name, nil
	}
	parameters := map[string]string{"type": disk.Type}
	if disk.Regional && disk.Persistent() {
		parameters["replication-type"] = "regional-pd"
	}
	name = strings.ReplaceAll(disk.String(), " ", "-")
	return name, []string{f.createClass(name, parameters)}
}

func (f *Fixer) createClass(name string, parameters map[string]string) string {
	return f.Create(storagev1.StorageClass{
		TypeMeta: metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Provisioner: inventory.CSIDriver, Parameters: parameters,
		VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer), AllowVolumeExpansion: ptr.To(true),
	})
}

// DefaultClass returns the fix for a default class whose disks some pools refuse.
func (f *Fixer) DefaultClass(class *record.DefaultClass, refusing []*placement.Target) []result.Fix {
	fix := result.Fix{Notes: []string{"A new default class converts nothing: volumes that exist keep their type."}}
	var name string
	if c := f.choose(f.alternatives(&record.Volume{Disk: class.Disk}), class.Pools, refusing); c.disk.Type != "" && !c.partial {
		name, fix.Commands = f.class(c.disk)
		fix.Title = fmt.Sprintf("Make a %s class the default", c.disk)
	} else {
		name = "any-series"
		fix.Title = "Make the default a class that picks the disk type by node, and keeps each volume to nodes that attach it"
		fix.Commands = []string{f.createClass(name, map[string]string{
			"type": "dynamic", "pd-type": "pd-balanced", "hyperdisk-type": "hyperdisk-balanced", "use-allowed-disk-topology": "true",
		})}
		fix.Notes = append(fix.Notes, "No one disk type attaches to all these pools. This class needs GKE 1.35.3-gke.1290000 or later on the cluster and its pools, and makes zonal disks.")
	}
	const annotation = "storageclass.kubernetes.io/is-default-class="
	fix.Commands = append(fix.Commands,
		f.Kubectl("", "annotate", "--overwrite", "storageclass", name, annotation+"true"),
		f.Kubectl("", "annotate", "--overwrite", "storageclass", class.Name, annotation+"false", "storageclass.beta.kubernetes.io/is-default-class-"))
	taint := result.Fix{
		Title: "Or keep ordinary pods off those pools with a taint",
		Notes: []string{"Pods that should run there then need a toleration. The command replaces the pool's taints."},
	}
	for _, target := range refusing {
		taint.Commands = append(taint.Commands, f.NodePools("update", target.Pool, "--node-taints=series="+target.Machine.Series()+":NoSchedule"))
	}
	return []result.Fix{fix, taint}
}
