package checks

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var claimMissing = &Check{
	ID: "claim-missing", Group: disks, Title: "A pod waits for a claim that does not exist",
	Doc:      "A pod has been pending for over 10 minutes, and a whole list of claims lacks one that it mounts.",
	Severity: "high",
	Requires: sources{inventory.Pods}, Proof: sources{inventory.Claims}, Uses: append(sources{inventory.Volumes}, placementUses...),
	Objects: findMissingClaims,
}

func findMissingClaims(p *ObjectPass) {
	for _, pod := range p.Pods {
		if pod.Status.Phase != corev1.PodPending || pod.DeletionTimestamp != nil {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil && p.Claim(pod.Namespace, source.ClaimName) == nil {
				reportMissingClaim(p, pod, source.ClaimName)
			}
		}
	}
}

func reportMissingClaim(p *ObjectPass, pod *corev1.Pod, claim string) {
	f := result.Finding{Kind: "PersistentVolumeClaim", Namespace: pod.Namespace, Name: claim, Severity: result.High, BrokenNow: true}
	if pod.CreationTimestamp.IsZero() || p.fresh(pod.CreationTimestamp.Time) {
		p.keepOpen(f)
		return
	}
	who := "Pod " + pod.Namespace + "/" + pod.Name
	if w := p.Model().WorkloadOf(pod); w != nil {
		user := storage.Describe(w)
		f.Workload, f.Owner, who = user.String(), user.Owner.String(), called(user)
	}
	f.Summary = fmt.Sprintf("%s waits for claim %s, which does not exist.", who, claim)
	f.Evidence = []string{fmt.Sprintf("It has waited since %s.", stamp(pod.CreationTimestamp.Time))}
	create := result.Fix{
		Title:    "Create the claim, or correct its name in the workload",
		Commands: []string{shell.Step("The claims that its namespace has", p.Kubectl(pod.Namespace, "get", "pvc"))},
	}
	for _, pv := range p.PVs {
		if was := pv.Spec.ClaimRef; was != nil && was.Namespace == pod.Namespace && was.Name == claim {
			create.Notes = append(create.Notes, fmt.Sprintf("Volume %s was bound to a claim of that name, and may hold its data. "+
				"To use it again, remove the uid from its claimRef before you create the claim.", pv.Name))
		}
	}
	f.Fixes = []result.Fix{create}
	p.report(f)
}
