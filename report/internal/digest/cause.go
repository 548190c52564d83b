package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Cause is a node pool, by name, where workloads can land whose disks it cannot attach.
// Nodes that GKE would create are a cause by their series.
type Cause struct {
	// Name reads "pool general-n4", or "N4 outside the node pools".
	Name string
	// New is set when it exposed nothing in some of these clusters in the last run. Those are one piece of news.
	New      bool
	Clusters []*Exposed

	whatIf, compared bool
}

// Exposed is a cause in one cluster.
type Exposed struct {
	result.Place
	Workloads []*Entry
	// Stopgap is nil when the run has none to give, as for a cluster that it could not read.
	Stopgap *result.Stopgap
	// guard is the command that applies the guard, if that helps.
	guard string

	name, pool string
	// entries also holds the cluster's default class, which the same pool puts at fault.
	entries []*Entry
	// old is set when it exposed anything in the last run, and spread when a finding of that run has spread to it.
	old, spread bool
	// news is set when the cause is new in this cluster.
	news bool
}

func explainedByPool(f *result.Finding) bool {
	return f.Exposes || f.Check == "default-class-incompatible"
}

// exposures finds each pool of each cluster that exposes a workload.
func exposures(entries []*Entry) []*Exposed {
	type key struct {
		result.Place
		pool, series string
	}
	var all []*Exposed
	index := map[key]*Exposed{}
	add := func(e *Entry, f *result.Finding, pool, series string) {
		k := key{e.Place, pool, series}
		if index[k] == nil {
			index[k] = &Exposed{Place: e.Place, pool: pool, name: "pool " + pool}
			if pool == "" {
				index[k].name = strings.ToUpper(series) + " outside the node pools"
			}
			all = append(all, index[k])
		}
		x := index[k]
		spread := slices.Contains(f.NewNodePools, pool)
		x.old, x.spread = x.old || f.Status != result.New && !spread || f.NotSeen, x.spread || spread
		x.entries = appendOnce(x.entries, e)
		if f.Exposes {
			x.Workloads = appendOnce(x.Workloads, e)
		}
	}
	for _, e := range entries {
		for _, f := range e.Findings {
			if !explainedByPool(f) {
				continue
			}
			for _, pool := range f.NodePools {
				add(e, f, pool, "")
			}
			if len(f.NodePools) == 0 {
				for _, series := range f.MachineSeries {
					add(e, f, "", series)
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(x *Exposed) bool { return len(x.Workloads) == 0 })
}

// appendOnce relies on an entry's findings coming one after another.
func appendOnce(entries []*Entry, e *Entry) []*Entry {
	if len(entries) > 0 && entries[len(entries)-1] == e {
		return entries
	}
	return append(entries, e)
}

// isNew is false for a single new entry, which is better news by its own name.
func (x *Exposed) isNew() bool {
	return !x.old && (x.spread || len(x.entries) > 1 && slices.ContainsFunc(x.Workloads, func(e *Entry) bool { return e.Change == New }))
}

// findCauses groups the exposures, the new causes first and then the widest.
func (d *Digest) findCauses(entries []*Entry) {
	type pool struct {
		result.Place
		name string
	}
	pools := map[pool]*result.NodePool{}
	for _, p := range Pointers(d.NodePools) {
		if !d.WhatIf {
			pools[pool{p.Place, p.Name}] = p
		}
	}
	sizes := map[*Cause]int{}
	for _, clusters := range Group(exposures(entries), func(x *Exposed) string { return x.name }) {
		slices.SortStableFunc(clusters, func(a, b *Exposed) int { return a.Compare(b.Place) })
		c := &Cause{Name: clusters[0].name, Clusters: clusters, whatIf: d.WhatIf, compared: d.Run.Previous != ""}
		for _, x := range clusters {
			if p := pools[pool{x.Place, x.pool}]; p != nil {
				x.Stopgap, x.guard = p.Stopgap, p.Guard
			}
			if x.news = !d.WhatIf && (x.isNew() || !c.compared); x.news {
				c.New = true
				c.absorb(x.entries)
			}
		}
		d.Causes, sizes[c] = append(d.Causes, c), c.Workloads()
	}
	slices.SortStableFunc(d.Causes, func(a, b *Cause) int { return cmp.Or(trueFirst(a.New, b.New), cmp.Compare(sizes[b], sizes[a])) })
}

// absorb makes entries part of a new cause's news. An outage, or a new problem of another kind, stays news itself.
func (c *Cause) absorb(entries []*Entry) {
	for _, e := range entries {
		other := slices.ContainsFunc(e.Findings, func(f *result.Finding) bool { return f.IsNews() && !explainedByPool(f) })
		if spread := e.Change == Worse && e.Was == ""; (e.Change == New || spread) && e.Urgency != result.BrokenNow && !other {
			e.NewCause = cmp.Or(e.NewCause, c)
		}
	}
}

// Workloads counts the workloads that it exposes.
func (c *Cause) Workloads() int { return len(c.Entries()) }

// Entries returns the workloads that it exposes.
func (c *Cause) Entries() []*Entry {
	return slices.Concat(Each(c.Clusters, func(x *Exposed) []*Entry { return x.Workloads })...)
}

// newPart is the cause in the clusters where it is new.
func (c *Cause) newPart() *Cause {
	part := *c
	part.Clusters = slices.DeleteFunc(slices.Clone(c.Clusters), func(x *Exposed) bool { return !x.news })
	return &part
}

func (c *Cause) where() string {
	if len(c.Clusters) == 1 {
		return Place(c.Clusters[0].Place)
	}
	return Count(len(c.Clusters), "cluster")
}

// Places names its clusters.
func (c *Cause) Places() []string {
	return Distinct(c.Clusters, func(x *Exposed) string { return Place(x.Place) })
}

// Title reads "Pool general-n4 exposes 64 workloads in 15 clusters". It names a single cluster.
func (c *Cause) Title() string {
	verb, news := "exposes", ""
	switch part := c.newPart(); {
	case c.whatIf:
		verb = "would expose"
	case !c.New || !c.compared:
	case len(part.Clusters) == len(c.Clusters):
		verb = "now exposes"
	default:
		news = ", and is new in " + part.where()
	}
	return strings.ToUpper(c.Name[:1]) + c.Name[1:] + " " + verb + " " + Count(c.Workloads(), "workload") + " in " + c.where() + news
}

// Summary says why.
func (c *Cause) Summary() string {
	var diskTypes []string
	for _, x := range c.Clusters {
		for _, e := range x.Workloads {
			for _, f := range e.Findings {
				if f.Exposes && (x.pool == "" || slices.Contains(f.NodePools, x.pool)) && !slices.Contains(diskTypes, f.DiskType) {
					diskTypes = append(diskTypes, f.DiskType)
				}
			}
		}
	}
	slices.Sort(diskTypes)
	diskTypes = slices.DeleteFunc(diskTypes, func(name string) bool { return name == "" })
	last := max(len(diskTypes)-1, 0)
	kinds := Join(" and ", Join(", ", diskTypes[:last]...), Join("", diskTypes[last:]...))
	return "It cannot attach " + cmp.Or(kinds, "their") + " disks, and nothing keeps their pods off it."
}

// Remedy is a fix for a whole cause, with one command for each cluster.
type Remedy struct {
	result.Fix
	// Label is "Fix" or "Stopgap", and Short says what it does, in a few words.
	Label, Short string
	// Terraform holds the blocks that make it last where Terraform has the pool.
	Terraform string
}

// Remedies returns the guard for the clusters that can run it, and then the taint for those that can take one.
func (c *Cause) Remedies() []Remedy {
	guard := Remedy{Label: "Fix", Short: "apply the guard", Fix: result.Fix{Title: "Apply the guard", Notes: []string{
		"It keeps each disk off the machines that cannot attach it, with no edit and no restart. A pod that is stuck already needs its own fix.",
	}}}
	taint := Remedy{Label: "Stopgap", Short: "taint the pool", Fix: result.Fix{Title: "Taint the pool until the workloads are fixed", Notes: []string{
		"It evicts nothing. New pods go to the other pools. A pod that is stuck already needs its own fix.",
		"Each command keeps the pool's other taints.",
	}}}
	for _, x := range c.Clusters {
		if x.guard != "" {
			guard.Commands = append(guard.Commands, x.guard)
		}
		if x.Stopgap != nil && x.Stopgap.Command != "" {
			if taint.Commands = append(taint.Commands, x.Stopgap.Command); !strings.Contains(taint.Terraform, x.Stopgap.Terraform) {
				taint.Terraform += x.Stopgap.Terraform
			}
		}
	}
	return slices.DeleteFunc([]Remedy{guard, taint}, func(r Remedy) bool { return len(r.Commands) == 0 })
}

// Withheld says, for each cluster that gets no taint, why.
func (c *Cause) Withheld() []string {
	return Distinct(c.Clusters, func(x *Exposed) string {
		if x.Stopgap == nil || x.Stopgap.Withheld == "" {
			return ""
		}
		return "No taint for " + Place(x.Place) + ": " + x.Stopgap.Withheld + "."
	})
}
