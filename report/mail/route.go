package mail

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// Route sends a team the findings that match all of its conditions, and no others.
type Route struct {
	To []string
	// Projects holds path.Match patterns of project ids.
	Projects []string
	// ProjectLabel and NamespaceLabel are Kubernetes label selectors.
	ProjectLabel, NamespaceLabel string
}

// NamespaceLabels returns the keys of the namespace labels that the routes read, sorted.
func (o Options) NamespaceLabels() []string {
	var keys []string
	for _, route := range o.Routes {
		requirements, _ := labels.ParseToRequirements(route.NamespaceLabel) // Send reports a wrong selector.
		for _, requirement := range requirements {
			keys = append(keys, requirement.Key())
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Notices names the routes that match nothing in a run of the whole fleet, or that need labels which were not read.
func (o Options) Notices(r *result.Result) []string {
	if r.Run.Narrowed || len(o.Routes) == 0 {
		return nil
	}
	var notices []string
	read := labelsIn(r)
	for _, route := range o.Routes {
		t, err := route.team(read)
		if err != nil {
			continue // Send reports it.
		}
		name := "The mail route to " + strings.Join(route.To, ", ") + " (" + route.conditions() + ")"
		switch share := t.share(r); {
		case t.labelsUnread && isEmpty(share):
			notices = append(notices, name+" matches nothing. It needs labels that were not read.")
		case t.labelsUnread:
			notices = append(notices, name+" needs labels that were not read. What they would decide was not sent to it.")
		case isEmpty(share) && !r.Run.Complete:
			notices = append(notices, name+" matches nothing in what this run could read.")
		case isEmpty(share):
			notices = append(notices, name+" matches nothing in this run. Check email.routes.")
		}
	}
	return notices
}

func (route Route) conditions() string {
	named := func(key, value string) string {
		if value == "" {
			return ""
		}
		return key + ": " + value
	}
	return digest.Join("; ", named("projects", strings.Join(route.Projects, ", ")),
		named("project_label", route.ProjectLabel), named("namespace_label", route.NamespaceLabel))
}

// unrouted returns the open findings above info that no route matches. Without routes there are none.
func (o Options) unrouted(r *result.Result, read *readLabels) []*result.Finding {
	var teams []*team
	for _, route := range o.Routes {
		if t, err := route.team(read); err == nil {
			teams = append(teams, t)
		}
	}
	if teams == nil {
		return nil
	}
	return slices.DeleteFunc(digest.Pointers(r.Findings), func(f *result.Finding) bool {
		return f.Severity == result.Info || slices.ContainsFunc(teams, func(t *team) bool { return t.finding(f) == yes })
	})
}

// projectsSource is the read that lists projects and gives their labels.
const projectsSource = "resourcemanager/projects"

// readLabels holds the labels that a run read. What it lacks is unknown, which is not the same as having no labels.
type readLabels struct {
	projects   map[string]labels.Set
	namespaces map[result.Place]map[string]labels.Set
}

func labelsIn(r *result.Result) *readLabels {
	read := &readLabels{map[string]labels.Set{}, map[result.Place]map[string]labels.Set{}}
	for _, row := range digest.Pointers(r.Coverage) {
		if row.Source == projectsSource && row.Status == result.OK && row.Subject == "" {
			read.projects[row.Project] = nil
		}
	}
	for _, project := range r.Projects {
		if len(project.Labels) > 0 {
			read.projects[project.ID] = project.Labels
		}
	}
	for _, cluster := range r.Clusters {
		read.namespaces[cluster.Place] = map[string]labels.Set{}
		for _, namespace := range cluster.Namespaces {
			read.namespaces[cluster.Place][namespace.Name] = namespace.Labels
		}
	}
	return read
}

// match says whether something is a team's. The values are ordered so that min is "and".
type match int

const (
	no match = iota
	unknown
	yes
)

// team is a route, applied to one run.
type team struct {
	patterns                           []string
	projectSelector, namespaceSelector labels.Selector
	read                               *readLabels
	// present holds the clusters and projects where the team has a finding, open or not.
	present map[result.Place]bool
	// labelsUnread is set once something was left out for want of labels.
	labelsUnread bool
}

func (route Route) team(read *readLabels) (*team, error) {
	t := &team{patterns: route.Projects, read: read, present: map[result.Place]bool{}}
	var err error
	if t.projectSelector, err = labels.Parse(route.ProjectLabel); err != nil {
		return nil, fmt.Errorf("project_label: %w", err)
	}
	if t.namespaceSelector, err = labels.Parse(route.NamespaceLabel); err != nil {
		return nil, fmt.Errorf("namespace_label: %w", err)
	}
	return t, nil
}

// selects applies a selector to the labels that this run read. Failing those, it takes the ones that a finding
// remembers from an earlier run, if they hold every key: there, a missing key may only have gone unread.
func selects(selector labels.Selector, read map[string]labels.Set, name string, remembered labels.Set) match {
	set, ok := read[name]
	if !ok {
		requirements, _ := selector.Requirements()
		if slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !remembered.Has(r.Key()) }) {
			return unknown
		}
		set = remembered
	}
	if selector.Matches(set) {
		return yes
	}
	return no
}

func (t *team) project(id string, remembered labels.Set) match {
	named := len(t.patterns) == 0 || slices.ContainsFunc(t.patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, id)
		return matched
	})
	if !named {
		return no
	}
	return selects(t.projectSelector, t.read.projects, id, remembered)
}

func (t *team) namespace(place result.Place, name string, remembered labels.Set) match {
	if name == "" && !t.namespaceSelector.Empty() {
		return no
	}
	return selects(t.namespaceSelector, t.read.namespaces[place], name, remembered)
}

func (t *team) finding(f *result.Finding) match {
	return min(t.project(f.Project, f.ProjectLabels), t.namespace(f.Place, f.Namespace, f.NamespaceLabels))
}

func (t *team) object(place result.Place, namespace string) match {
	return min(t.project(place.Project, nil), t.namespace(place, namespace, nil))
}

// cluster says whether the team has the cluster, or a namespace in it.
func (t *team) cluster(c *result.Cluster) match {
	inside := t.namespace(c.Place, "", nil)
	for _, namespace := range c.Namespaces {
		inside = max(inside, t.namespace(c.Place, namespace.Name, nil))
	}
	return min(t.project(c.Project, nil), inside)
}

func (t *team) ownsAllOf(project string) bool {
	return t.namespaceSelector.Empty() && t.project(project, nil) == yes
}
