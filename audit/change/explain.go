package change

import (
	"path"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Explain points each finding at the part that causes it, and turns its fixes into changes to that part.
// The findings about what an operator would make become one about its resource. Today holds the fleet's volumes as they are.
func (t *Trace) Explain(findings []result.Finding, today []result.Volume) []result.Finding {
	live := liveVolumes(today)
	type problem struct {
		*Edit
		check string
	}
	explained, folded := findings[:0], map[problem]int{}
	for _, f := range findings {
		ref := Ref{f.Kind, f.Namespace, f.Name}
		c := t.cause(ref, f.Workload, f.NodePools, f.Workloads)
		if f.Origin, f.Endangers = c.Origin, live[ref]; t.Meanwhile {
			f.Summary = "Until its pool is made again: " + f.Summary
			f.Fixes = []result.Fix{advice("Give the pool a new name and create_before_destroy, so that the old one goes last")}
		} else if !t.touched[ref].lost {
			f.Fixes = c.fixes(&f)
		}
		if c.operates() && c.isNew {
			f.Kind, f.Name = c.Kind, c.Name
			key := problem{c.Edit, f.Check}
			if i, seen := folded[key]; seen {
				explained[i] = result.Merge(explained[i], f)
				continue
			}
			folded[key] = len(explained)
		}
		explained = append(explained, f)
	}
	return explained
}

// Locate gives something unknown the origin of the part that causes it.
func (t *Trace) Locate(u *result.Unknown) {
	c := t.cause(Ref{u.Kind, u.Namespace, u.Name}, u.Workload, nil, nil)
	u.Origin = c.Origin
	if c.operates() && c.isNew {
		u.Kind, u.Name = c.Kind, c.Name
	}
}

// Loses reports whether the finding's volume is destroyed or abandoned, which resolves nothing.
func (t *Trace) Loses(f result.Finding) bool { return t.touched[Ref{f.Kind, f.Namespace, f.Name}].lost }

// CountWokenPods makes a finding worse than today's for each workload that it did no harm so far, for want of a pod.
func (t *Trace) CountWokenPods(f *result.Finding) {
	if len(t.woken) == 0 {
		return
	}
	exposures := f.Exposures()
	for i, e := range exposures {
		if t.woken.Has(use{Ref{f.Kind, f.Namespace, f.Name}, e.Workload}) {
			exposures[i].Pods, f.Workloads = max(e.Pods, 1), exposures
		}
	}
}

// liveVolumes names the volumes that hold data, by each subject that a finding about them may have.
func liveVolumes(volumes []result.Volume) map[Ref][]string {
	live := map[Ref][]string{}
	for _, v := range volumes {
		switch {
		case v.PersistentVolume == "" && v.Disk == "":
		case v.Claim != "":
			live[Ref{claimKind, v.Namespace, v.Claim}] = []string{v.Namespace + "/" + v.Claim}
		case v.PersistentVolume != "":
			live[Ref{volumeKind, v.Namespace, v.PersistentVolume}] = []string{v.PersistentVolume}
		default: // A pod's spec names the disk.
			kind, name := path.Split(v.Workload)
			key := Ref{path.Clean(kind), v.Namespace, name}
			live[key] = append(live[key], path.Base(v.Disk))
		}
	}
	return live
}

// fixes returns what would make the change pass.
func (c cause) fixes(f *result.Finding) []result.Fix {
	if _, autoscales := c.Action.(Autoscale); autoscales && f.Check == "volume-contended" {
		return []result.Fix{advice("Let the autoscaler at " + c.Where() + " keep one replica, or give each replica a claim of its own")}
	}
	// Pinning a workload that was at risk already would not.
	fixes := without(f.Fixes, func(fix result.Fix) bool {
		return fix.Workload != "" && f.Spread != nil && !slices.ContainsFunc(f.Spread, func(e result.Exposed) bool { return e.Workload == fix.Workload })
	})
	for i := range fixes {
		fix := &fixes[i]
		if fix.Workload != "" && fix.Workload != f.Workload {
			continue // It is for another manifest.
		}
		// A manifest would undo a patch of the live object, and what does not exist yet takes no command.
		if !c.isNew && (c.declares == nil || fix.YAML+fix.Values == "") && (c.pool == "" || f.Kind != PoolKind) {
			continue
		}
		fix.Commands = append([]string{}, fix.Commands[:fix.Setup]...)
		if c.declares == nil {
			continue
		}
		where := c.declares.Kind + " " + c.declares.Name + " at " + c.declares.Where() + "."
		if c.declares.operates() {
			fix.Notes = append([]string{"Make the change in " + where}, fix.Notes...)
		} else if fix.Patch != nil {
			fix.Notes = []string{"Add the patch below to " + where}
		}
	}
	switch {
	case f.Workload == "":
	case c.pool == "" && c.Kind == PoolKind && len(f.NodePools) == 0:
		fixes = append(fixes, advice("Leave pool "+c.Name+" as it is until the workload has another"))
	case c.pool == "":
	case c.newPool:
		fixes = append(fixes, advice("Give pool "+c.pool+" a taint that the workload does not tolerate"))
	default:
		fixes = append(fixes,
			advice("Leave pool "+c.pool+" as it is until the workload has moved, and add the new machines as a pool with a taint of its own"))
	}
	return fixes
}

// advice is a fix that no command makes.
func advice(title string) result.Fix { return result.Fix{Title: title, Commands: []string{}} }
