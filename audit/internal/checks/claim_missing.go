package checks

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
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
			if claim := linked.ClaimName(pod.Name, volume); claim != "" && p.Claim(pod.Namespace, claim) == nil {
				reportMissingClaim(p, pod, claim)
			}
		}
	}
}

func reportMissingClaim(p *ObjectPass, pod *corev1.Pod, claim string) {
	f, who := p.aboutWait(pod, p.volumeOf(pod.Namespace, claim))
	if !p.waits(pod) {
		p.keepOpen(f)
		return
	}
	f.Summary = fmt.Sprintf("%s waits for claim %s, which does not exist.", who, claim)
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
