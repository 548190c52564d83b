package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/history"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

func (j *job) input() result.Input {
	switch {
	case j.files != nil:
		return result.Demo
	case j.cfg.Snapshot != "":
		return result.Snapshot
	case j.cfg.UsesKubeconfig():
		return result.Kubeconfig
	}
	return result.Live
}

// settingsKey is the same for runs with the same scope settings. It is stored, so its recipe must never change.
func (j *job) settingsKey() string {
	cfg := j.cfg
	return digest(cfg.Projects, cfg.Folders, cfg.Organizations, cfg.Clusters, cfg.Namespaces, cfg.Checks.Disable,
		cfg.Include.Projects, cfg.Include.Clusters, cfg.Exclude.Projects, cfg.Exclude.Clusters, []string{cfg.Kubeconfig, cfg.Context})
}

// scopeOf adds to the settings what only the input tells: the cluster of a current context, or how a snapshot was taken.
func (j *job) scopeOf(outcome *audit.Outcome) result.Scope {
	r, scope := outcome.Result, result.Scope{Settings: j.settingsKey(), Input: j.input(), Namespaces: outcome.Namespaces()}
	scope.Flags = j.inputFlags(r)
	var traits []string
	switch {
	case scope.Input == result.Kubeconfig && len(r.Clusters) > 0:
		traits = append(traits, placeName(r.Clusters[0].Place))
	case scope.Input != result.Snapshot:
	case history.KubernetesOnly(r):
		traits = append(traits, "kubectl")
	case slices.ContainsFunc(outcome.LeftOut(), j.readOptions().InScope):
		traits = append(traits, "some clusters")
	}
	scope.Key = string(scope.Input) + "-" + digest([]string{scope.Settings}, scope.Namespaces, traits)
	return scope
}

// inputFlags gives whole paths, since a report is read from anywhere.
func (j *job) inputFlags(r *result.Result) []string {
	var flags []string
	for _, flag := range [][2]string{{"snapshot", j.cfg.Snapshot}, {"kubeconfig", j.cfg.Kubeconfig}} {
		if path, err := filepath.Abs(flag[1]); err == nil && flag[1] != "" {
			flags = append(flags, "--"+flag[0]+"="+path)
		}
	}
	if j.input() == result.Kubeconfig && len(r.Clusters) > 0 {
		key := keyOf(r.Clusters[0].Place)
		flags = append(flags, "--context="+cmp.Or(j.cfg.Context, key.Context(), key.Name))
	}
	return flags
}

func digest(sets ...[]string) string {
	hash := sha256.New()
	for _, set := range sets {
		hash.Write(fmt.Appendf(nil, "%q\n", slices.Sorted(slices.Values(set))))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// hasScope reports whether stored settings and input are this run's. What the first release did not store is empty.
func (j *job) hasScope(settings string, input result.Input) bool {
	return (settings == "" || settings == j.settingsKey()) && (input == "" || input == j.input())
}

func (j *job) sharesScope(tasks archive.Tasks) bool { return j.hasScope(tasks.Scope, tasks.Input) }

func (j *job) errOtherScope(runID string) error {
	return usagef("--run-id: %s already has a run %q of another scope or input: give this one an id of its own", j.cfg.Out, runID)
}

// checkRetry makes sure that a stored result is of what this run was asked to audit.
func (j *job) checkRetry(ctx context.Context, stored *result.Result) error {
	settings := stored.Run.Scope.Settings
	if settings == "" && stored.Fleet != nil && !stored.Run.Narrowed {
		settings = stored.Fleet.Scope
	}
	if !j.hasScope(settings, stored.Run.Scope.Input) {
		return j.errOtherScope(stored.Run.ID)
	}
	if j.live() || j.cfg.Task.Count > 1 {
		return nil
	}
	// The same settings can lead to another snapshot or context. If neither can be read now, the stored result is all there is.
	if records, err := j.read(ctx); err == nil {
		outcome := records.Conclude()
		key := stored.Run.Scope.BaseKey()
		samePlace := func(a, b result.Cluster) bool { return a.Place == b.Place }
		if key != "" && key != j.scopeOf(outcome).Key || !slices.EqualFunc(stored.Clusters, outcome.Result.Clusters, samePlace) {
			return j.errOtherScope(stored.Run.ID)
		}
	}
	return nil
}

func keyOf(place result.Place) inventory.ClusterKey {
	return inventory.ClusterKey{Project: place.Project, Location: place.Location, Name: place.Cluster}
}
