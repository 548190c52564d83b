package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const kustomization = `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - guard.yaml
`

// Guard prints one cluster's admission policies, or writes each cluster's to a folder. It applies nothing.
func Guard(ctx context.Context, cfg *config.Config, env Env, dir, engine string) error {
	if engine = strings.ToLower(strings.TrimSpace(engine)); engine != "" && !slices.Contains(audit.GuardEngines, engine) {
		return usagef("--engine: %q is neither %s", engine, strings.Join(audit.GuardEngines, " nor "))
	}
	j, err := newJob(ctx, alone(cfg), env)
	if err != nil {
		return err
	}
	j.auditor = j.auditor.ForGuard()
	records, err := j.read(ctx)
	if err != nil {
		return err
	}
	guards, outcome := records.Guards(engine)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case len(outcome.Namespaces()) > 0:
		return usagef("a guard is for a whole cluster, and only some namespaces were read")
	case len(guards) == 0:
		return cmp.Or(unlistedClusters(outcome.Result), usagef("the scope has no cluster"))
	case dir != "":
		return errors.Join(writeGuards(env.Stdout, dir, guards), unlistedClusters(outcome.Result))
	case len(guards) > 1:
		return usagef("the scope has %d clusters: name one, as in --cluster %s, or write a folder for each with --dir", len(guards), guards[0].Cluster)
	case errors.Is(guards[0].Err, audit.ErrNoEngine):
		return usagef("cluster %s: %v", guards[0].Cluster, guards[0].Err)
	case guards[0].Err != nil:
		return fmt.Errorf("cluster %s: %w", guards[0].Cluster, guards[0].Err)
	}
	_, err = io.WriteString(env.Stdout, guards[0].YAML)
	return err
}

// unlistedClusters returns the first failure that may hide a cluster.
func unlistedClusters(r *result.Result) error {
	for _, row := range r.Coverage {
		if row.Status == result.Failed && row.Cluster == "" && (row.Source == result.ClusterList || row.Project == "") {
			return fmt.Errorf("%s: %s. %s", cmp.Or(row.Subject, row.Project), row.Reason, row.Remedy)
		}
	}
	return nil
}

// writeGuards leaves the folder of a cluster that gets no guard as it is.
func writeGuards(out io.Writer, dir string, guards []audit.Guard) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // No cluster's name leads out of it.
	if err != nil {
		return err
	}
	defer root.Close()
	var failures []error
	written := 0
	for _, g := range guards {
		folder := filepath.Join(g.Cluster.Project, g.Cluster.Location, g.Cluster.Name)
		switch {
		case errors.Is(g.Err, audit.ErrNoEngine):
			_, err = fmt.Fprintf(out, "Cluster %s: %v\n", g.Cluster, g.Err)
		case g.Err != nil:
			err = g.Err
		default:
			err = errors.Join(root.MkdirAll(folder, 0o750), writeWhole(root, filepath.Join(folder, "guard.yaml"), g.YAML))
			// A kustomization that exists may list more.
			if _, absent := root.Stat(filepath.Join(folder, "kustomization.yaml")); err == nil && absent != nil {
				err = writeWhole(root, filepath.Join(folder, "kustomization.yaml"), kustomization)
			}
			written++
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("cluster %s: %w", g.Cluster, err))
		}
	}
	if written == 0 && failures == nil {
		return usagef("no cluster in scope can run a guard")
	}
	_, err = fmt.Fprintf(out, "Guards written to %s: %d of %d clusters.\n", dir, written, len(guards))
	return errors.Join(append(failures, err)...)
}

// writeWhole never leaves half a file, which a sync would apply.
func writeWhole(root *os.Root, name, text string) error {
	if err := root.WriteFile(name+".tmp", []byte(text), 0o640); err != nil {
		return err
	}
	return root.Rename(name+".tmp", name)
}
