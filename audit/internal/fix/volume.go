package fix

import (
	"fmt"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// All joins commands into one that stops at the first to fail.
func All(commands ...string) string { return strings.Join(commands, " &&\n  ") }

// Retain returns the command after which deleting a volume or its claim leaves the disk alone.
func (s Writer) Retain(pv string) string {
	return s.Patch("", "pv", pv, nest("spec.persistentVolumeReclaimPolicy", corev1.PersistentVolumeReclaimRetain))
}

// patched returns the command that prints an object from a file, or from "-", with a change and ready to be created.
func patched(file string, patch []byte) string {
	unsaved := []byte(`{"metadata":{"resourceVersion":null,"uid":null}}`)
	return shellescape.QuoteCommand([]string{"kubectl", "patch", "--local", "-f", file, "--type", "merge", "-p",
		string(merged(unsaved, patch)), "-o", "json"})
}

// replaceVolume adds the commands that create a PersistentVolume again, after some first steps, with a change
// that the API server refuses in place. Its claim stays, and binds to it again.
func (s Writer) replaceVolume(fix *result.Fix, pv string, patch []byte, first ...string) {
	file := "./" + s.Key.Name + "." + pv + ".json"
	fix.Commands = append(fix.Commands, All(append(first,
		s.Retain(pv),
		s.Kubectl("", "get", "pv", shell.Name(pv), "-o", "json")+" > "+shellescape.Quote(file),
		s.Kubectl("", "delete", "pv", shell.Name(pv), "--wait=false"),
		s.Patch("", "pv", pv, nest("metadata.finalizers", nil)),
		patched(file, patch)+" | "+s.Kubectl("", "create", "-f", "-"))...))
	fix.Notes = append(fix.Notes, "The volume is first set to Retain, so no disk is deleted, and it keeps that policy. "+
		"If the last step fails, run that step alone again: it works from the saved file.")
}

func zoneAffinity(zones []string) []byte {
	return nest("spec.nodeAffinity.required", placement.Needs(placement.ZoneLabel, zones...))
}

// noZoneLabels removes the labels by which the scheduler also places a volume.
var noZoneLabels = nest("metadata.labels", map[string]*string{
	corev1.LabelTopologyZone: nil, corev1.LabelTopologyRegion: nil, corev1.LabelFailureDomainBetaZone: nil,
	corev1.LabelFailureDomainBetaRegion: nil,
})

// CorrectAffinity returns the fix that makes a volume name the zones that its disk is in.
func (s Writer) CorrectAffinity(volume *record.Volume) result.Fix {
	fix := result.Fix{Title: fmt.Sprintf("Tell the scheduler that volume %s is in %s", volume.PV, words.List(volume.Zones))}
	if volume.NoAffinity {
		fix.Notes = []string{"This restarts no pod. Add the node affinity to the volume's manifest too."}
		fix.Commands = []string{s.Patch("", "pv", volume.PV, zoneAffinity(volume.Zones))}
		return fix
	}
	s.replaceVolume(&fix, volume.PV, merged(noZoneLabels, zoneAffinity(volume.Zones)))
	return fix
}

// CorrectHandle returns the fix that points a volume at its disk.
func (s Writer) CorrectHandle(pv string, disk inventory.Ref) result.Fix {
	fix := result.Fix{Title: "Create the volume again with the handle " + disk.Path("disks")}
	s.replaceVolume(&fix, pv, nest("spec.csi.volumeHandle", disk.Path("disks")), shell.Compute("disks describe", disk, "--format=value(name)"))
	return fix
}

// CopyToZone returns the fix that gives each volume a copy of its zonal disk in another zone.
func (s Writer) CopyToZone(volumes []*record.Volume, zone string) result.Fix {
	var names, args []string
	for _, volume := range volumes {
		names, args = append(names, volume.Name), append(args, "--claim", volume.Namespace+"/"+volume.Name)
	}
	return result.Fix{
		Title:    fmt.Sprintf("Copy the disk of %s to %s", words.List(names), zone),
		Notes:    []string{"The command prints a runbook. The old disk stays until you run that with finish."},
		Commands: []string{s.Fleetaudit("runbook", append(args, "--zone", zone)...)},
	}
}

// Restore returns the fix that makes a deleted disk again from its newest snapshot. Zones holds a regional disk's two.
func Restore(disk inventory.Ref, diskType string, gib int64, zones []string, kmsKey string) result.Fix {
	source := "/" + regexp.QuoteMeta(strings.TrimPrefix(disk.Path("disks"), "projects/"+disk.Project+"/")) + "$"
	newest := shell.Gcloud("compute", "snapshots", "list", "--project="+disk.Project, "--filter=status=READY AND sourceDisk~"+source,
		"--sort-by=~creationTimestamp", "--limit=1", "--format=value(name)")
	flags := []string{"--type=" + diskType, fmt.Sprintf("--size=%dGB", gib), "--kms-key=" + kmsKey}
	if disk.Regional {
		flags = append(flags, "--replica-zones="+strings.Join(zones, ","))
	}
	return result.Fix{
		Title: "Restore the disk from its newest snapshot, under its old name and in its old zone",
		Notes: []string{"It does nothing if the project has no snapshot of the disk. What was written after the snapshot is not in it."},
		Commands: []string{All("snapshot=$("+newest+")", `test -n "$snapshot"`,
			shell.Compute("disks create", disk, flags...)+` --source-snapshot="$snapshot"`)},
	}
}

// ReplaceLocal returns the fix that gives a claim a new, empty volume once the node that held its data is gone.
func (s Writer) ReplaceLocal(claim *record.Volume, node string, madeAgain bool, stuck []record.Wait) result.Fix {
	steps := []string{
		"node=$(" + s.Kubectl("", "get", "node", shell.Name(node), "--ignore-not-found", "-o", "name") + `) && test -z "$node"`,
		// The claim may have been replaced since, and then holds new data.
		fmt.Sprintf(`test "$(%s)" = %s`, s.Kubectl(claim.Namespace, "get", "pvc", shell.Name(claim.Name), "-o",
			"jsonpath={.spec.volumeName}"), shellescape.Quote(claim.PV)),
		s.Retain(claim.PV),
	}
	if madeAgain {
		steps = append(steps, s.Replace(claim.Namespace, "pvc", claim.Name))
		for _, wait := range stuck {
			steps = append(steps, s.Replace(claim.Namespace, "pod", wait.Pod))
		}
	} else {
		file, remove := s.savedAs(claim), s.Kubectl(claim.Namespace, "delete", "pvc", shell.Name(claim.Name))
		steps = append(steps, s.Kubectl(claim.Namespace, "get", "pvc", shell.Name(claim.Name), "-o",
			"json")+" > "+shellescape.Quote(file), remove,
			patched(file, []byte(`{`+fresh+`,"spec":{"volumeName":null}}`))+" | "+s.Kubectl("", "create", "-f", "-"))
	}
	return result.Fix{
		Title: fmt.Sprintf("Give claim %s a new, empty volume on another node", claim.Name),
		Notes: []string{
			"The data went with the node, so the application must fill the volume again from a replica or a backup.",
			"It stops if the node has come back. The old volume is kept.",
		},
		Commands: []string{All(steps...)},
	}
}

// BindLate returns the fix that makes a class wait for a pod's node before it makes a disk.
func (s Writer) BindLate(class string) result.Fix {
	return result.Fix{
		Title: fmt.Sprintf("Make StorageClass %s wait for the pod (WaitForFirstConsumer), so that new disks are made in its zone", class),
		Notes: []string{
			"The class is replaced, since its binding mode cannot be changed. Volumes that exist stay as and where they are.",
			"If GKE or a deployment tool puts the class back, use one such as standard-rwo in the claims instead.",
		},
		Commands: []string{s.Kubectl("", "get", "storageclass", shell.Name(class), "-o", "json") + " | " +
			patched("-", nest("volumeBindingMode", storagev1.VolumeBindingWaitForFirstConsumer)) + " | " +
			s.Kubectl("", "replace", "--force", "-f", "-")},
	}
}

// NewClass returns the command that creates a class of the disk driver, which waits for the pod.
func (s Writer) NewClass(name string, parameters map[string]string) string {
	return s.Create(storagev1.StorageClass{
		TypeMeta: metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Provisioner: inventory.CSIDriver, Parameters: parameters,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer), AllowVolumeExpansion: new(true),
	})
}

// EnableAddOn returns the command that switches on one of GKE's add-ons.
func (s Writer) EnableAddOn(name string) string {
	return shell.Gcloud("container", "clusters", "update", shell.Name(s.Key.Name), "--location="+s.Key.Location, "--project="+s.Key.Project,
		"--update-addons="+name+"=ENABLED")
}

// AskAgain returns the fix that changes what a pending claim, or a template of claims, asks for, after some first commands.
func (s Writer) AskAgain(title string, volume *record.Volume, change ClaimChange, first ...string) result.Fix {
	fix := result.Fix{Title: title, Commands: first, Setup: len(first), YAML: asYAML(nest("spec", change))}
	if volume.Template != "" {
		fix.Notes = []string{fmt.Sprintf("Make this change in claim template %s.", volume.Template)}
		if volume.Kind == "StatefulSet" {
			fix.Notes = append(fix.Notes, "One that exists takes a new template only if it is deleted with --cascade=orphan and applied again.")
		}
		return fix
	}
	addPatch(&fix, "v1", volume.Kind, volume.Namespace, volume.Name, nest("spec", change))
	fix.Commands = append(fix.Commands, s.Remake(volume, func(c *ClaimChange) { *c = change })...)
	fix.Notes = []string{"The claim holds no data yet. Change it in its chart or claim template too."}
	return fix
}

// Sized returns the change to a claim's size.
func Sized(gib int64) ClaimChange {
	return ClaimChange{Resources: corev1.VolumeResourceRequirements{Requests: storage(gib)}}
}

// MountReadOnly returns the fix that makes a workload's pods attach a claim read-only.
func (s Writer) MountReadOnly(w *record.Workload, volume, claim string) result.Fix {
	fix := result.Fix{
		Title: fmt.Sprintf("Set readOnly: true on volume %s of %s, so that several nodes can attach the disk", volume, w),
		Notes: []string{"This restarts its pods. All must stop first, since one writer keeps every other node out."},
	}
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: true}}
	patch := inTemplate(w, "spec.volumes", []corev1.Volume{{Name: volume, VolumeSource: source}})
	if patchOf(&fix, w, patch); w.Owner.Controlled() || !patchable(w) {
		fix.Notes = append(fix.Notes, "Make the change where its pods are defined.")
		return fix
	}
	// Only a strategic patch reaches one volume of the list.
	fix.Commands = []string{s.Kubectl(w.Namespace, "patch", strings.ToLower(w.Kind), shell.Name(w.Name), "--type", "strategic", "-p",
		string(patch))}
	if w.Kind == "Deployment" {
		fix.Commands = append(fix.Commands, s.scale(w, 0), s.scale(w, max(w.Replicas, 1)))
	} else {
		fix.Notes = append(fix.Notes, "Then delete all its pods at once.")
	}
	fix.Notes = append(fix.Notes, ownerNotes(w)...)
	return fix
}

// MakeReadOnly returns the fix that sets readOnly on a CSI volume.
func (s Writer) MakeReadOnly(pv string) result.Fix {
	fix := result.Fix{Title: "Create the volume again with readOnly: true, so that several nodes can attach the disk"}
	s.replaceVolume(&fix, pv, nest("spec.csi.readOnly", true))
	fix.Notes = append(fix.Notes, "Then stop all its pods at once, and start them again: the node that has the disk keeps it for writing until then. "+
		"Set readOnly on the pods' own volume too.")
	return fix
}

// NotAttachedTo returns the command that fails unless Compute Engine says that a VM does not have the disk.
func NotAttachedTo(disk inventory.Ref, vm string) string {
	return lacks("users", shell.Compute("disks describe", disk, "--format=value(users)"), vm)
}

// NotMountedOn returns the command that fails unless a node says that it does not use the disk.
func (s Writer) NotMountedOn(node string, disk inventory.Ref) string {
	list := s.Kubectl("", "get", "node", shell.Name(node), "-o", "go-template={{range .status.volumesInUse}}{{.}};{{end}}")
	return lacks("mounted", list, disk.Name)
}

// lacks fails if the command does, or if one of the paths that it prints, with ";" between them, ends in the name.
func lacks(variable, command, name string) string {
	return fmt.Sprintf(`%s=$(%s) && case "$%[1]s;" in *%[3]s*) false;; esac`, variable, command, shellescape.Quote("/"+name+";"))
}

// Stopped returns the command that fails unless a VM is stopped.
func Stopped(vm inventory.Ref) string {
	return `test "$(` + shell.Compute("instances describe", vm, "--format=value(status)") + `)" = TERMINATED`
}

// ResizePool returns the command that gives a pool a number of nodes in each of its zones.
func (s Writer) ResizePool(pool string, nodes int) string {
	return shell.Gcloud("container", "clusters", "resize", shell.Name(s.Key.Name), "--node-pool="+pool, fmt.Sprint("--num-nodes=", nodes),
		"--location="+s.Key.Location, "--project="+s.Key.Project)
}
