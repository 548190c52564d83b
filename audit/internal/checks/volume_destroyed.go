package checks

import (
	"fmt"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var volumeDestroyed = &Check{
	ID: "volume-destroyed", Group: disks, Title: "A change would delete a volume's data",
	Doc: "In check: the change deletes or replaces a volume's disk, directly or through its claim, volume, owner, namespace or cluster. " +
		"Reclaim policies and a StatefulSet's retention policy are followed. Ephemeral volumes are left out.",
	Severity: "critical",
	Uses:     sources{inventory.Claims, inventory.Volumes},
	OnChange: true, GateOnly: true, Breaks: true,
	Objects: func(p *ObjectPass) {
		for _, loss := range p.Effects.Destroyed {
			p.report(aboutLoss(loss, result.Critical, "The data of %s would be destroyed: the change %s."))
		}
	},
}

// aboutLoss words a finding with a format that takes the subject and the cause.
func aboutLoss(loss inventory.Loss, severity result.Severity, summary string) result.Finding {
	return result.Finding{
		Kind: loss.Kind, Namespace: loss.Namespace, Name: loss.Name, Workload: loss.Workload, Severity: severity,
		Summary: fmt.Sprintf(summary, loss.Object, loss.Cause),
		Fixes: []result.Fix{
			byHand(loss.Remedy), byHand("If the data is no longer needed, suppress this finding in the config"),
		},
	}
}

// byHand returns a fix that is an edit to the change, and so has no command.
func byHand(title string) result.Fix {
	return result.Fix{Title: strings.TrimSuffix(title, "."), Commands: []string{}}
}
