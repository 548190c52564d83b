package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var claimStuck = &Check{
	ID: "claim-stuck", Group: disks, Title: "A claim does not get its volume, or its new size",
	Doc: "For over 10 minutes a claim has failed to get its volume or its new size, or a pod has waited for it to bind, and no other " +
		"check gives the cause. That covers a lost claim, a volume of another class, and a provisioner that is not there.",
	Severity: "high; medium for a resize",
	Requires: sources{inventory.Claims, inventory.Events}, Uses: slices.Concat(sources{inventory.Volumes, inventory.Disks}, placementUses),
	Revisions: revisions{inventory.Claims: 2, inventory.Events: 2},
	YieldsTo:  []*Check{claimUnprovisionable, volumeStranded},
	Objects:   findStuckClaims,
}

// longestPause is well above the driver's five minutes between tries. An older event is of a failure that has stopped.
const longestPause = 30 * time.Minute

func findStuckClaims(p *ObjectPass) {
	for _, claim := range p.Claims {
		pending := claim.Spec.VolumeName == ""
		wanting := claim.DeletionTimestamp == nil && (pending || resizing(p, claim))
		var failed failure
		if wanting {
			failed = failureOf(p, claim)
		}
		if failed.message == "" && reportUnbound(p, claim) || !wanting && claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		volume := p.volumeOf(claim.Namespace, claim.Name)
		f := aboutVolume(volume, p.Model().UserOf(volume))
		if failed.message == "" || p.fresh(failed.since) {
			p.keepOpen(f) // Events expire, and the claim still lacks what it asks for.
			continue
		}
		cause, fixes := stuckCause(p, claim, volume, failed.message)
		f.Severity, f.BrokenNow = result.High, len(p.PodsOf(claim.Namespace, claim.Name)) > 0
		f.Summary = fmt.Sprintf("Claim %s/%s gets no volume: %s.", claim.Namespace, claim.Name, cause)
		if !pending {
			f.Severity, f.BrokenNow = result.Medium, false
			f.Summary = fmt.Sprintf("Claim %s/%s cannot grow to %s: %s.", claim.Namespace, claim.Name,
				claim.Spec.Resources.Requests.Storage(), cause)
		}
		f.Evidence, f.Fixes = []string{fmt.Sprintf("It has failed since %s. The error: %s", stamp(failed.since),
			diskerror.Clip(failed.message))}, fixes
		p.reportAbout(volume, f)
	}
}

// resizing reports whether a bound claim asks for more than it has.
func resizing(p *ObjectPass, claim *corev1.PersistentVolumeClaim) bool {
	have := claim.Status.Capacity.Storage()
	if pv := p.Volume(claim.Spec.VolumeName); have.IsZero() && pv != nil {
		have = pv.Spec.Capacity.Storage()
	}
	return !have.IsZero() && have.Cmp(*claim.Spec.Resources.Requests.Storage()) < 0
}

func failureOf(p *ObjectPass, claim *corev1.PersistentVolumeClaim) failure {
	reason := inventory.ProvisioningFailed
	if claim.Spec.VolumeName != "" {
		reason = inventory.VolumeResizeFailed
		// Once the disk has grown, only the file system is left.
		if pv := p.Volume(claim.Spec.VolumeName); pv != nil && pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 {
			reason = inventory.FileSystemResizeFailed
		}
	}
	var failed failure
	for _, event := range p.EventsAbout("PersistentVolumeClaim", &claim.ObjectMeta) {
		if _, last := linked.Span(event); event.Reason == reason && p.Now.Sub(last) <= longestPause {
			failed.note(event)
		}
	}
	// The resizer tries seldom after an error that it takes for final, and leaves it in a condition.
	for _, c := range claim.Status.Conditions {
		isError := c.Type == corev1.PersistentVolumeClaimControllerResizeError || c.Type == corev1.PersistentVolumeClaimNodeResizeError
		if isError && c.Status == corev1.ConditionTrue && failed.message == "" {
			failed = failure{since: c.LastTransitionTime.Time, message: c.Message}
		}
	}
	if failed.since.Before(claim.CreationTimestamp.Time) {
		failed.since = claim.CreationTimestamp.Time
	}
	return failed
}

// stuckCause takes no name from the message into a command, since whoever can edit the namespace can write one.
func stuckCause(p *ObjectPass, claim *corev1.PersistentVolumeClaim, volume *record.Volume, message string) (string, []result.Fix) {
	wanted := storage.WholeGiB(claim.Spec.Resources.Requests.Storage())
	if metric, limit, ok := diskerror.Quota(message); ok {
		return strings.TrimSpace("quota "+metric) + " is used up", []result.Fix{quotaFix(p, metric, limit, wanted)}
	}
	if about, disabled := diskerror.AboutKey(message); about {
		return "its Cloud KMS key cannot be used", []result.Fix{keyFix(p, p.ClassOf(claim.Annotations, &claim.Spec).KMSKey, disabled)}
	}
	if least := diskerror.LeastIOPS(message); least > 0 {
		if fixes := iopsFixes(p, claim, volume, wanted, least); fixes != nil {
			return fmt.Sprintf("a disk of that size needs at least %d IOPS", least), fixes
		}
	}
	if claim.Spec.VolumeName != "" {
		return "the driver keeps failing", []result.Fix{growFix(p, claim, volume, wanted)}
	}
	cause, again := "the driver keeps failing", result.Fix{
		Title:    "Make the claim again, so that its pod can be tried on another node and in another zone",
		Notes:    []string{"The claim holds no data yet. The driver also tries again by itself, and succeeds once what the error names is gone."},
		Commands: p.Remake(volume, func(*fix.ClaimChange) {}),
	}
	if diskerror.Stockout(message) {
		cause = "the zone has no capacity for its disk type"
	}
	if class := p.Class(volume.Class); class.MakesDisks() && diskerror.BadParameter(message) {
		diskType := volume.Disk.Type
		if _, known := p.Table.DiskTypes[diskType]; !known {
			diskType = diskTypeInReach(p, volume)
		}
		return "its class has a setting that is refused",
			[]result.Fix{otherType(p, request{linked.Request{Volume: volume}, class}, "Ask for a plain, zonal "+diskType+" class", diskType)}
	}
	fixes := []result.Fix{again}
	if other := p.DefaultClass(); volume.Future && other != "" && other != volume.Class {
		fixes = append(fixes, p.AskAgain("Ask for the default class, "+other, volume, fix.ClaimChange{Class: other}))
	}
	return cause, fixes
}

// growFix is for a resize whose error is not a known one.
func growFix(p *ObjectPass, claim *corev1.PersistentVolumeClaim, volume *record.Volume, wantedGiB int64) result.Fix {
	if linked.Located(volume.Ref) && volume.SizeGiB < wantedGiB {
		return result.Fix{
			Title:    "Grow the disk directly",
			Notes:    []string{"The resizer's next try then finds it grown. If Compute Engine refuses, it says what the disk lacks."},
			Commands: []string{shell.Compute("disks resize", volume.Ref, fmt.Sprintf("--size=%dGB", wantedGiB))},
		}
	}
	restart := result.Fix{
		Title: "Restart the pod that uses it, since the file system is grown when it is mounted",
		Notes: []string{"If the volume itself has not grown, its driver must first get past the error."},
	}
	for _, pod := range p.PodsOf(claim.Namespace, claim.Name) {
		// Nothing would bring a bare pod back.
		if metav1.GetControllerOfNoCopy(pod) != nil && len(restart.Commands) < mostSharers {
			restart.Commands = append(restart.Commands, p.Replace(claim.Namespace, "pod", pod.Name))
		}
	}
	return restart
}

// diskQuotas gives Cloud Quotas' id for each metric that counts GiB in a region.
var diskQuotas = map[string]string{
	"SSD_TOTAL_GB": "SSD-TOTAL-GB-per-project-region", "DISKS_TOTAL_GB": "DISKS-TOTAL-GB-per-project-region",
	"HDB_TOTAL_GB": "HDB-TOTAL-GB-per-project-region",
}

func quotaFix(p *ObjectPass, metric string, limit, wantedGiB int64) result.Fix {
	raise := result.Fix{
		Title: "Ask for more quota in " + cmp.Or(p.Region(), "the cluster's region"),
		Notes: []string{"The driver tries again by itself once it is granted. Boot disks count too, and deleting unused disks frees some."},
	}
	if id := diskQuotas[metric]; id != "" && limit > 0 && p.Key.Project != "" {
		raise.Commands = []string{shell.Gcloud("beta", "quotas", "preferences", "create", "--service=compute.googleapis.com",
			"--project="+p.Key.Project,
			"--quota-id="+id, "--dimensions=region="+p.Region(), fmt.Sprint("--preferred-value=", 2*(limit+wantedGiB))) +
			` --email="$(gcloud config get account)"`}
	} else {
		raise.Notes = append(raise.Notes, "Ask at https://console.cloud.google.com/iam-admin/quotas?project="+p.Key.Project)
	}
	return raise
}

// keyFix is for a disk under a customer-managed key, which may not be known.
func keyFix(p *ObjectPass, key string, disabled bool) result.Fix {
	parts := strings.Split(key, "/")
	known := len(parts) == 8 && parts[0] == "projects"
	if disabled {
		enable := result.Fix{Title: "Enable the key's primary version again",
			Notes: []string{"A disk that was made under an older version needs that one."}}
		if known {
			primary := shell.Gcloud("kms", "keys", "describe", key, "--format=value(primary.name.basename())")
			version := shell.Gcloud("kms", "keys", "versions", "enable",
				"--key="+parts[7], "--keyring="+parts[5], "--location="+parts[3], "--project="+parts[1])
			enable.Commands = []string{fix.All("version=$("+primary+")", version+` "$version"`)}
		}
		return enable
	}
	const role = "roles/cloudkms.cryptoKeyEncrypterDecrypter"
	grant := result.Fix{
		Title: "Grant Compute Engine's service agent " + role + " on the key",
		Notes: []string{"The key must also exist, in the disk's region or the global one."},
	}
	if known && p.Key.Project != "" {
		grant.Commands = []string{grantToAgent(p, "compute-system", shell.Gcloud("kms", "keys", "add-iam-policy-binding", key, "--role="+role))}
	}
	return grant
}

// grantToAgent completes a command that adds a binding with one of the service agents of the cluster's project.
func grantToAgent(p *ObjectPass, agent, command string) string {
	number := shell.Gcloud("projects", "describe", shell.Name(p.Key.Project), "--format=value(projectNumber)")
	return fix.All("number=$("+number+")", command+` --member="serviceAccount:service-$number@`+agent+`.iam.gserviceaccount.com"`)
}

// iopsFixes are for a small Hyperdisk, whose IOPS are fixed below what a larger one must have.
func iopsFixes(p *ObjectPass, claim *corev1.PersistentVolumeClaim, volume *record.Volume, wantedGiB, least int64) []result.Fix {
	if linked.Located(volume.Ref) {
		return []result.Fix{{
			Title: "Give the disk its new size and IOPS in one step",
			Notes: []string{"The resizer's next try then finds it grown, and Kubernetes grows the file system."},
			Commands: []string{shell.Compute("disks update", volume.Ref, fmt.Sprintf("--size=%dGB", wantedGiB),
				fmt.Sprint("--provisioned-iops=", least))},
		}}
	}
	if source := cloneSource(p, claim.Namespace, &claim.Spec); source != nil && volume.Future {
		gib := storage.WholeGiB(source.Spec.Capacity.Storage())
		return []result.Fix{p.AskAgain(fmt.Sprintf("Clone it at its source's size, %d GiB, and grow it afterwards", gib), volume, fix.Sized(gib))}
	}
	return nil
}
