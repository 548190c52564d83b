package gcp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

func complete(source inventory.Source) inventory.Read {
	return inventory.Read{Source: source, State: inventory.Complete}
}

func empty(source inventory.Source, reason string) inventory.Read {
	return inventory.Read{Source: source, State: inventory.Empty, Reason: reason}
}

func unlisted(source inventory.Source, reason string) inventory.Read {
	return inventory.Read{Source: source, State: inventory.Unlisted, Reason: reason}
}

func about(subject string, read inventory.Read) inventory.Read {
	read.Subject = subject
	return read
}

// partial is the read of a list that Google answered without some locations.
func partial(source inventory.Source, missing []string) inventory.Read {
	return inventory.Read{
		Source: source, State: inventory.Failed,
		Reason: "the list is incomplete: Google could not reach " + strings.Join(missing, ", "), Remedy: tryLater,
	}
}

// failAll fails those of the sources that are wanted, for one cause.
func (o Options) failAll(err error, sources ...inventory.Source) inventory.Reads {
	var reads inventory.Reads
	for _, source := range sources {
		if o.wants(source) {
			reads = append(reads, outcome(source, err))
		}
	}
	return reads
}

func kubernetesSources() []inventory.Source {
	var sources []inventory.Source
	for _, kind := range kinds.All {
		sources = append(sources, kind.Source)
	}
	return sources
}

func clusterSources() []inventory.Source {
	return append(kubernetesSources(), inventory.InstanceGroups, inventory.Accounts, inventory.Recheck)
}

// sorted orders reads, and keeps one for each source and subject: a failed one, if there is one.
func sorted(reads inventory.Reads) inventory.Reads {
	rank := func(read inventory.Read) int {
		return slices.Index([]inventory.State{inventory.Failed, inventory.Unlisted, inventory.Complete, inventory.Empty}, read.State)
	}
	reads = slices.SortedStableFunc(slices.Values(reads), func(a, b inventory.Read) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Subject, b.Subject), rank(a)-rank(b))
	})
	return slices.CompactFunc(reads, func(a, b inventory.Read) bool { return a.Source == b.Source && a.Subject == b.Subject })
}

func compareKeys(a, b inventory.ClusterKey) int {
	return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Location, b.Location), cmp.Compare(a.Name, b.Name))
}
