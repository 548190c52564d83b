package history

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Rule is a suppression from the config. Each pattern that is set must match.
type Rule struct {
	Check, Project, Cluster, Namespace, Name string
	Reason, Until                            string
}

// covered returns the objects whose findings an annotation covers.
func covered(a result.Annotation) []object {
	objects := []object{{a.Place, a.Kind, a.Namespace, a.Name}}
	for _, claim := range a.Claims {
		objects = append(objects, object{a.Place, claimKind, a.Namespace, claim})
	}
	for _, volume := range a.PersistentVolumes {
		objects = append(objects, object{a.Place, volumeKind, a.Namespace, volume})
	}
	return objects
}

// suppression is a rule or an annotation, and what became of it.
type suppression struct {
	result.Suppression
	label   string
	matches func(*result.Finding) bool
	fault   string
	// used is set when it matched a finding, and overruled when that was too urgent for it to hide.
	used, overruled bool
}

// Suppress moves the findings that a rule or an annotation covers to r.Suppressed, and points out
// the suppressions that have expired, are incomplete, or match nothing.
func Suppress(r *result.Result, rules []Rule, annotations []result.Annotation) {
	today := r.Run.AsOf.UTC().Format(time.DateOnly)
	var configured []*suppression
	for _, rule := range rules {
		configured = append(configured, fromRule(rule).checked(today))
	}
	all, annotated := slices.Clone(configured), map[object][]*suppression{}
	for _, annotation := range annotations {
		s := fromAnnotation(annotation).checked(today)
		all = append(all, s)
		for _, key := range covered(annotation) {
			annotated[key] = append(annotated[key], s)
		}
	}
	open := r.Findings[:0]
	for _, f := range r.Findings {
		onVolume := annotated[subjectOf(&f)]
		if f.Kind == volumeKind && f.Namespace != "" {
			// The finding is in its claim's namespace, and the object in none.
			onVolume = slices.Concat(onVolume, annotated[object{f.Place, volumeKind, "", f.Name}])
		}
		candidates := slices.Concat(configured, onVolume, annotated[workloadOf(&f)], annotated[object{f.Place, "Namespace", "", f.Namespace}])
		if f.Suppression = suppressionOf(&f, candidates, today); f.Suppression != nil {
			r.Suppressed = append(r.Suppressed, f)
		} else {
			open = append(open, f)
		}
	}
	r.Findings = open
	// Only a run that saw everything can tell that a suppression is idle.
	sawAll := r.Run.Complete && !r.Run.Narrowed && r.Plan == nil
	for _, s := range all {
		switch {
		case s.fault != "":
			r.Notices = append(r.Notices, s.label+" "+s.fault+", so it suppresses nothing.")
		case s.overruled:
			r.Notices = append(r.Notices, s.label+" matches an outage or a critical finding, which only a suppression in the config can hide.")
		case !s.used && sawAll:
			r.Notices = append(r.Notices, s.label+" matches nothing.")
		}
	}
}

// isUrgent is true of what no annotation hides: whoever can edit an object can annotate it.
func isUrgent(f *result.Finding) bool { return f.BrokenNow || f.Severity == result.Critical }

// suppressionOf returns the first of the candidates that covers the finding, and notes which of them match it.
func suppressionOf(f *result.Finding, candidates []*suppression, today string) *result.Suppression {
	var first *result.Suppression
	for _, s := range candidates {
		if s.fault != "" || !s.matches(f) {
			continue
		}
		switch s.used = true; {
		case first != nil:
		case s.By == result.ByAnnotation && isUrgent(f):
			s.overruled = true
		default:
			first = &s.Suppression
		}
	}
	// An annotation that could not be read this time still holds.
	if old := f.Suppression; first == nil && old != nil && old.By == result.ByAnnotation && f.NotSeen && !isUrgent(f) {
		if old.Until == "" || old.Until >= today {
			return old
		}
	}
	return first
}

func (s *suppression) checked(today string) *suppression {
	_, err := time.Parse(time.DateOnly, s.Until)
	switch {
	case s.Reason == "":
		s.fault = "gives no reason"
	case s.Until == "":
	case err != nil:
		s.fault = fmt.Sprintf("has the end date %q, which is not YYYY-MM-DD", s.Until)
	case s.Until < today:
		s.fault = "expired on " + s.Until
	}
	return s
}

func fromRule(rule Rule) *suppression {
	var set []string
	fields := [][2]string{
		{"check", rule.Check}, {"project", rule.Project}, {"cluster", rule.Cluster}, {"namespace", rule.Namespace}, {"name", rule.Name},
	}
	for _, field := range fields {
		if field[1] != "" {
			set = append(set, field[0]+" "+field[1])
		}
	}
	return &suppression{
		Suppression: result.Suppression{Reason: rule.Reason, Until: rule.Until, By: result.ByConfig},
		label:       fmt.Sprintf("The suppression for %s (%s)", strings.Join(set, ", "), rule.Reason),
		matches: func(f *result.Finding) bool {
			return match(rule.Check, f.Check) && match(rule.Project, f.Project) &&
				match(rule.Namespace, f.Namespace) && match(rule.Name, f.Name) &&
				(match(rule.Cluster, f.Cluster) || match(rule.Cluster, f.Project+"/"+f.Location+"/"+f.Cluster))
		},
	}
}

func fromAnnotation(a result.Annotation) *suppression {
	return &suppression{
		Suppression: result.Suppression{Reason: strings.TrimSpace(a.Reason), Until: strings.TrimSpace(a.Until), By: result.ByAnnotation},
		label: fmt.Sprintf("The suppression on %s %s in %s/%s/%s",
			a.Kind, strings.TrimPrefix(a.Namespace+"/"+a.Name, "/"), a.Project, a.Location, a.Cluster),
		matches: func(f *result.Finding) bool {
			return slices.ContainsFunc(strings.Split(strings.ToLower(a.Checks), ","), func(pattern string) bool {
				pattern = strings.TrimSpace(pattern)
				return pattern != "" && match(pattern, f.Check)
			})
		},
	}
}

func match(pattern, value string) bool {
	matches, _ := path.Match(pattern, value) // A broken pattern matches nothing, and is pointed out as such.
	return pattern == "" || matches
}
