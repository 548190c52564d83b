package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// Rule describes a check.
type Rule struct{ ID, Title, Doc string }

// mostResults is how many results of a run GitHub keeps.
const mostResults = 5000

var unknownRule = Rule{
	result.UnknownCheck, "A part of the change could not be judged",
	"It bears on the checks, but its effect is not known, so the change does not pass. A suppression in the config accepts it.",
}

type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version,omitempty"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations,omitempty"`
		Fingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical sarifPhysical  `json:"physicalLocation"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
)

// SARIF writes the result of check as SARIF 2.1.0. What is suppressed is left out, since GitHub would show it.
func SARIF(w io.Writer, r *result.Result, rules []Rule) error {
	run := sarifRun{Results: []sarifResult{}}
	invocation := sarifInvocation{Successful: true}
	for _, q := range questionsOf(r.Change.Unknown) {
		u, text := q[0], message(append([]string{q.sentence()}, q.details()...))
		if u.Origin == (result.Origin{}) { // A read failed, which is no line's fault.
			invocation = sarifInvocation{false, append(invocation.Notifications, sarifNotification{"error", text})}
			continue
		}
		run.Results = append(run.Results, newResult(unknownRule.ID, "error", text, u.Origin, u.Kind, u.Namespace, u.Name, u.Reason))
	}
	for _, findings := range digest.Group(r.Findings, func(f result.Finding) string { return f.Check }) {
		for _, p := range problemsOf(findings) {
			run.Results = append(run.Results, p.result(r.Change.FailOn))
		}
	}
	slices.SortStableFunc(run.Results, func(a, b sarifResult) int { return slices.Index(levels, a.Level) - slices.Index(levels, b.Level) })
	var more int
	if run.Results, more = digest.First(run.Results, mostResults); more > 0 {
		left := message([]string{"Left out: " + digest.Count(more, "more result") + ". Use --format json."})
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"warning", left})
	}
	run.Invocations = []sarifInvocation{invocation}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "fleetaudit", r.Run.Version
	for _, rule := range append(slices.Clip(rules), unknownRule) {
		driver.Rules = append(driver.Rules, sarifRule{rule.ID, sarifText{rule.Title}, sarifText{digest.Clip(rule.Doc, 1000)}, sarifText{rule.Doc}})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

var levels = []string{"error", "warning", "note"}

func (p problem) result(failOn result.Severity) sarifResult {
	f, level := p[0].Findings[0], "note"
	if f.Severity.AtLeast(failOn) {
		level = "error"
	} else if f.Severity.AtLeast(result.Medium) {
		level = "warning"
	}
	lines := slices.Concat([]string{f.Summary, "Severity: " + string(f.Severity)}, p.facts())
	for _, fix := range digest.UpTo(p[0].Fixes(), textDetails) {
		lines = append(lines, "Fix: "+fix.Title)
	}
	return newResult(f.Check, level, message(lines), f.Origin, digest.Workload(f), string(f.Severity))
}

// message keeps text from being read as SARIF's links.
func message(lines []string) sarifText {
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(digest.Clip(line, inlineLimit), "](", "] (")
	}
	return sarifText{strings.Join(lines, "\n")}
}

func newResult(rule, level string, text sarifText, origin result.Origin, identity ...string) sarifResult {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", rule, identity))
	var location sarifLocation
	if origin.Address != "" {
		location.Logical = []sarifLogical{{origin.Address, "resource"}}
	}
	// GitHub refuses the whole log if one result has no file.
	file, line := origin.File, origin.Line
	switch {
	case file == "":
		file = "command-line"
	case file == result.Stdin && origin.Template != "":
		file, line = origin.Template, 1
	case file == result.Stdin:
		file = "stdin"
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
	}
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = uri.String(), cmp.Or(line, 1)
	// GitHub tells results apart by the second key alone.
	fingerprint := fmt.Sprintf("%x", sum[:10])
	fingerprints := map[string]string{"fleetaudit/v1": fingerprint, "primaryLocationLineHash": fingerprint + ":1"}
	return sarifResult{rule, level, text, []sarifLocation{location}, fingerprints}
}
