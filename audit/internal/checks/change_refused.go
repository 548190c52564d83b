package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

var changeRefused = &Check{
	ID: "change-refused", Group: disks, Title: "The API server would refuse an update",
	Doc: "In check: the change edits a field of a workload, claim, volume or StorageClass that cannot be edited, shrinks a claim, or " +
		"grows one whose class does not allow it. The object is then judged as it is today.",
	Severity: "high",
	OnChange: true, GateOnly: true, Breaks: true,
	Objects: func(p *ObjectPass) {
		for _, refused := range p.Effects.Refused {
			p.report(result.Finding{
				Kind: refused.Kind, Namespace: refused.Namespace, Name: refused.Name, Severity: result.High,
				Summary:  fmt.Sprintf("The API server would refuse the update of %s: %s.", refused.Object, refused.Reason),
				Evidence: []string{"It refuses the whole update, so no other edit to the object takes effect."},
				Fixes:    []result.Fix{byHand(refused.Remedy)},
			})
		}
	},
}
