package checks

import (
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var volumeAbandoned = &Check{
	ID: "volume-abandoned", Group: disks, Title: "A change would part a workload from its data",
	Doc: "In check: a workload or its claim gets another name, so that the new pod starts on an empty disk. Or its mount goes, or an emptyDir takes its place. Or a claim or volume " +
		"that a workload still needs is deleted, and its disk is retained. A new claim that clones another passes.",
	Severity: "high",
	Uses:     sources{inventory.Claims, inventory.Volumes},
	OnChange: true, GateOnly: true, Breaks: true,
	Objects: func(p *ObjectPass) {
		for _, loss := range p.Effects.Abandoned {
			p.report(aboutLoss(loss, result.High, "The data of %s would be left behind: the change %s."))
		}
	},
}
