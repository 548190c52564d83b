package report

import (
	"strconv"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// guidedPlans is how many clusters a plan may have for the terminal to show their steps' commands.
	guidedPlans = 3
	// listedSteps bounds one cluster's steps. Those that are cut come later, and a new plan shows them then.
	listedSteps = 200
)

func (t terminal) steps(c *result.ClusterPlan) {
	if len(t.Plan.Clusters) > guidedPlans {
		if len(c.StepDetails) > 0 {
			t.field("Next", c.StepDetails[0].Title)
		}
		if !c.Finished {
			t.line(2, "For its "+digest.Count(len(c.StepDetails), "step")+", use --cluster or --format markdown.")
		}
		return
	}
	shown, more := digest.First(c.StepDetails, listedSteps)
	for i, step := range shown {
		t.line(2, strconv.Itoa(i+1)+". "+step.Title)
		for _, note := range step.Notes {
			t.line(4, note)
		}
		for _, command := range step.Commands {
			t.verbatim(5, command)
		}
		if step.YAML != "" && len(step.Commands) == 0 {
			t.verbatim(5, step.YAML)
		}
	}
	if more > 0 {
		t.line(2, "… and "+digest.Count(more, "more step")+": use --format json.")
	}
}

// verbatim keeps the lines of a command or a patch, and their indents.
func (t terminal) verbatim(depth int, text string) {
	for line := range strings.Lines(text) {
		t.command(depth+(len(line)-len(strings.TrimLeft(line, " ")))/2, strings.TrimSpace(line))
	}
}

func (m markdown) steps(c *result.ClusterPlan) {
	shown, more := digest.First(c.StepDetails, listedSteps)
	for i, step := range shown {
		m.fix("Step "+strconv.Itoa(i+1), step)
	}
	if more > 0 {
		m.block("… and " + digest.Count(more, "more step") + ", in the output of `--format json`.")
	}
}
