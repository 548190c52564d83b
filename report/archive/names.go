package archive

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const (
	latestFile = "result.json"
	storedFile = "result.json.gz"
	runsDir    = "runs/"
	tasksDir   = "tasks/"
	scopesDir  = "scopes/"

	finalSuffix   = ".final.gz"
	partialSuffix = ".partial.gz"
)

var (
	plainName  = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,79}$`)
	otherRunes = regexp.MustCompile(`[^a-z0-9]+`)
)

// safeName maps any text to a file name of its own, also where letter case is ignored.
// Only names with a digest hold an underscore, so they never meet a plain one.
func safeName(text string) string {
	if plainName.MatchString(text) {
		return text
	}
	hint := strings.Trim(otherRunes.ReplaceAllString(strings.ToLower(text), "-"), "-")
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%.40s_%x", hint, digest[:16])
}

func runDir(runID string) string        { return runsDir + safeName(runID) + "/" }
func resultFile(runID string) string    { return runDir(runID) + storedFile }
func claimFile(runID string) string     { return runDir(runID) + "claim.json" }
func partsDir(runID string) string      { return runDir(runID) + "parts/" }
func sentFile(runID, key string) string { return runDir(runID) + "sent/" + safeName(key) }
func markerFile(runID string) string    { return tasksDir + safeName(runID) + ".json" }

// reportsDir is where a scope's latest reports lie.
func reportsDir(scope string) string {
	if scope == MainScope {
		return ""
	}
	return scopeDir(scope)
}

func scopeDir(scope string) string       { return scopesDir + safeName(scope) + "/" }
func stateFile(scope, key string) string { return scopeDir(scope) + "state/" + safeName(key) + ".gz" }

func partFile(runID string, index int, suffix string) string {
	return fmt.Sprintf("%s%d%s", partsDir(runID), index, suffix)
}
