package report

import (
	"strconv"
	"strings"

	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// guidedPlans is how many clusters a plan may have for the terminal to show their steps' commands.
	guidedPlans = 3
	// detailedPlans is how many clusters get their steps in Markdown. Each gets all of its own.
	detailedPlans = 50
	// listedSteps bounds one cluster's steps in the terminal.
	listedSteps = 200
)

func (t terminal) plan() {
	if t.Plan == nil {
		return
	}
	t.programme()
	clusters := t.Planned()
	textList(t, "Clusters, in order", clusters, func(c *digest.Planned) {
		t.line(1, digest.Place(c.Place)+": "+string(c.Standing))
		t.line(2, c.Counts())
		if len(clusters) <= guidedPlans {
			t.steps(c)
		} else if len(c.StepDetails) > 0 {
			t.field("Next", c.StepDetails[0].Title)
		}
	})
	if len(clusters) > guidedPlans {
		t.line(1, "For a cluster's steps, use --cluster or --format markdown.")
	}
	if t.Plan.NotChecked != "" {
		t.heading("Not checked: " + t.Plan.NotChecked)
	}
}

func (t terminal) steps(c *digest.Planned) {
	t.field("Pools", digest.Some(c.Pools(), 5))
	t.field("Attach limits exceeded", digest.Some(c.AttachLimits, 5))
	shown, more := digest.First(c.StepDetails, listedSteps)
	for i, step := range shown {
		t.line(2, strconv.Itoa(i+1)+". "+step.Title)
		for _, note := range step.Notes {
			t.line(4, note)
		}
		for _, command := range step.Commands {
			t.verbatim(5, command)
		}
		if step.Values != "" {
			t.verbatim(5, step.Values)
		} else if step.YAML != "" && len(step.Commands) == 0 {
			t.verbatim(5, step.YAML)
		}
	}
	if more > 0 {
		t.line(2, "… and "+digest.Count(more, "more step")+": use --format markdown.")
	}
}

// verbatim keeps the lines of a command or a patch, and their indents.
func (t terminal) verbatim(depth int, text string) {
	for line := range strings.Lines(text) {
		t.command(depth+(len(line)-len(strings.TrimLeft(line, " ")))/2, strings.TrimSpace(line))
	}
}

func (m markdown) plan() {
	if m.Plan == nil {
		return
	}
	m.programme(2)
	m.heading(2, "Clusters, in order")
	if clusters := m.Planned(); len(clusters) > 0 {
		header := []string{"Cluster", "Wave", "Status", "Volumes", "GiB", "Restarts", "Go down", "Manual", "Volumes not judged"}
		m.table("lllrrrrrr", header, digest.Each(clusters, func(c *digest.Planned) []string {
			return []string{
				digest.Place(c.Place), c.Wave, string(c.Standing), digest.Number(c.Left.Volumes), digest.Number(c.Left.GiB),
				digest.Number(c.Left.Restarts), digest.Number(c.Left.Down), digest.Number(c.Left.Manual), digest.Number(c.UnknownVolumes),
			}
		}))
	}
	if m.Plan.NotChecked != "" {
		m.block("**Not checked:** " + escape(m.Plan.NotChecked))
	}
}

func (m markdown) steps() {
	shown, more := digest.First(m.Planned(), detailedPlans)
	if len(shown) > 0 {
		m.heading(2, "Steps")
	}
	for _, c := range shown {
		m.heading(3, digest.Place(c.Place)+": "+string(c.Standing))
		m.block(c.Counts() + ".")
		m.labelled("Pools:", c.Pools())
		m.labelled("Attach limits that would be passed:", c.AttachLimits)
		for i, step := range c.StepDetails {
			m.fix("Step "+strconv.Itoa(i+1), step)
		}
	}
	if more > 0 {
		m.block("For the steps of the " + digest.Count(more, "later cluster") + ", use `--cluster` or `--format json`.")
	}
}

func (m markdown) labelled(label string, items []string) {
	if len(items) > 0 {
		m.block(label)
		m.list(items, listEntries)
	}
}
