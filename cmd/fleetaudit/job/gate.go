package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// ErrFailOn means that the run went well, and met the --fail-on setting.
var ErrFailOn = errors.New("--fail-on was met")

// incomplete is the one condition that is no severity.
const incomplete = "incomplete"

// gate returns ErrFailOn, with the reason, when the result meets one of the conditions.
// Every condition is also met by what went unread, so that a gate passes only what was audited.
func gate(conditions []string, r *result.Result) error {
	if len(conditions) == 0 {
		return nil
	}
	var reasons []string
	for _, condition := range conditions {
		if condition == incomplete {
			reasons = append(reasons, unjudged(r.Plan))
		} else {
			reasons = append(reasons, atLeast(result.Severity(condition), r))
		}
	}
	if cluster := planned(r.Plan, func(c result.ClusterPlan) bool { return c.IdleToMove > 0 }); cluster != "" {
		reasons = append(reasons, "cluster "+cluster+" has idle claims that must move")
	}
	if reason := unread(r); reason != "" {
		reasons = append(reasons, "the audit is incomplete: "+reason)
	}
	if reasons = slices.Compact(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })); len(reasons) > 0 {
		return fmt.Errorf("%w: %s", ErrFailOn, strings.Join(reasons, "; "))
	}
	return nil
}

// gated returns the findings that count for a gate. Whoever can edit an object can annotate it,
// so only a suppression in the config lets a finding through.
func gated(r *result.Result) []result.Finding {
	byConfig := func(f result.Finding) bool { return f.Suppression.By == result.ByConfig }
	return slices.Concat(r.Findings, slices.DeleteFunc(slices.Clone(r.Suppressed), byConfig))
}

// atLeast says what has this severity or a worse one.
func atLeast(severity result.Severity, r *result.Result) string {
	for _, f := range gated(r) {
		switch {
		case !f.Severity.AtLeast(severity):
		case f.Suppression != nil:
			return fmt.Sprintf("there is a finding of severity %s, which an annotation cannot let through", f.Severity)
		default:
			return fmt.Sprintf("there is a finding of severity %s", f.Severity)
		}
	}
	return ""
}

// unread says why the result does not stand for all of its scope. What an input cannot hold, such as
// Google's APIs with a kubeconfig, is a gap in the report and no reason here.
func unread(r *result.Result) string {
	for _, row := range r.Coverage {
		if row.Status == result.Failed {
			return fmt.Sprintf("%s: %s", strings.Join(strings.Fields(row.Source+" "+placeName(row.Place)+" "+row.Subject), " "), row.Reason)
		}
	}
	if !r.Run.Complete {
		return "a read failed"
	}
	if r.Summary.Clusters == 0 {
		return "the scope holds no cluster"
	}
	for _, reason := range r.UnreadClusters() {
		return reason
	}
	if cluster := planned(r.Plan, func(c result.ClusterPlan) bool { return c.Status == result.PlanUnknown }); cluster != "" {
		return "the plan for cluster " + cluster + " is unknown"
	}
	return ""
}

// unjudged says where a plan has volumes that it could not judge.
func unjudged(plan *result.Plan) string {
	if cluster := planned(plan, func(c result.ClusterPlan) bool { return c.UnknownVolumes > 0 }); cluster != "" {
		return "the audit is incomplete: cluster " + cluster + " has volumes that could not be judged"
	}
	return ""
}

// planned names the first cluster of a plan, which may be nil, that matches.
func planned(plan *result.Plan, matches func(result.ClusterPlan) bool) string {
	if plan != nil {
		if i := slices.IndexFunc(plan.Clusters, matches); i >= 0 {
			return cmp.Or(placeName(plan.Clusters[i].Place), "(unnamed)")
		}
	}
	return ""
}

func placeName(place result.Place) string {
	return path.Join(place.Project, place.Location, place.Cluster)
}
