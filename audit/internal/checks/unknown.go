package checks

import (
	"path"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// keepOpen keeps an earlier finding about the subject from counting as resolved. Use it only where the
// cause passes by itself, or the report already shows it as a gap or as a volume that could not be judged.
func (o *Output) keepOpen(subject result.Finding) {
	o.KeptOpen = append(o.KeptOpen, o.identify(subject).ID)
}

// unknown does the same, and tells the reader. The reason names no object, so that like reasons read as one.
func (o *Output) unknown(subject result.Finding, reason, remedy string) {
	id, name := o.identify(subject).ID, subject.Kind+" "+path.Join(subject.Zone, subject.Namespace, subject.Name)
	if subject.Kind == "Node" && len(subject.NodePools) > 0 {
		name = "nodes of pool " + subject.NodePools[0] // Nodes are many, and come and go.
	}
	o.KeptOpen = append(o.KeptOpen, id)
	o.Unknowns = append(o.Unknowns, record.Unknown{
		ID: id, Check: o.Check.ID, Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name, Subject: name, Reason: reason, Remedy: remedy,
	})
}

// unknownUnlessGap tells the reader, unless a gap in the source already does.
func (p *ObjectPass) unknownUnlessGap(source inventory.Source, subject result.Finding, reason, remedy string) {
	isGap := func(read inventory.Read) bool {
		return read.Source == source && (read.State == inventory.Failed || read.State == inventory.Unlisted)
	}
	if slices.ContainsFunc(p.Reads, isGap) || slices.ContainsFunc(p.Project.Reads, isGap) {
		p.keepOpen(subject)
		return
	}
	p.unknown(subject, reason, remedy)
}

// addRow is the remedy where the table has no answer.
const addRow = "If you know the answer, add it under table.rows in the config."
