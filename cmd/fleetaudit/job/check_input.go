package job

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/manifest"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/internal/terraform"
)

// ChangeFlags holds the flags of check that give the change. They add up.
type ChangeFlags struct {
	Files, Base, Terraform []string
	To, Pools              []string
	Beside                 bool
}

// readChange returns the change. The move is what its --to, --pool and --beside give.
func readChange(flags ChangeFlags, move change.MachineTypes, cfg *config.Config, env Env) (*change.Edits, error) {
	paths := slices.Concat(flags.Files, flags.Base, flags.Terraform)
	switch {
	case len(flags.Base) > 0 && len(flags.Files) == 0:
		return nil, usagef("--base needs -f, with the manifests after the change")
	case len(paths)+len(flags.To) == 0:
		return nil, usagef("say what to check with -f, --terraform or --to")
	case len(flags.To) == 0 && (len(flags.Pools) > 0 || flags.Beside):
		return nil, usagef("--pool and --beside need --to")
	case len(slices.DeleteFunc(paths, func(path string) bool { return path != result.Stdin })) > 1:
		return nil, usagef("only one of -f, --base and --terraform can read standard input")
	case len(cfg.Namespaces) > 1 && len(flags.Files) > 0:
		return nil, usagef("--namespace: check takes one, for the objects that name none")
	}
	edits := &change.Edits{}
	for _, plan := range flags.Terraform {
		if err := terraform.Read(edits, plan, env.Stdin); err != nil {
			return nil, usagef("%s", newRedactor(edits.Secrets).text(err.Error()))
		}
	}
	if len(flags.To) > 0 {
		edits.Parts = append(edits.Parts, &change.Edit{Origin: result.Origin{Address: "--to " + move.String()}, Action: move})
	}
	input := manifest.Input{Paths: flags.Files, Base: flags.Base, Stdin: env.Stdin, Namespace: cmp.Or(cfg.Namespaces...), Clusters: cfg.Clusters}
	if err := manifest.Read(edits, input); err != nil {
		return nil, &UsageError{err}
	}
	return edits, nil
}

// scopeFor returns the settings that read whole clusters: those in scope or, with no scope given, those that the change names.
func scopeFor(edits *change.Edits, cfg *config.Config) *config.Config {
	cfg = alone(cfg)
	cfg.Namespaces = nil
	if namesScope(cfg) {
		return cfg
	}
	var clusters []string
	wholeProjects := false
	for _, key := range edits.Scope() {
		if !slices.Contains(cfg.Projects, key.Project) {
			cfg.Projects = append(cfg.Projects, key.Project)
		}
		if wholeProjects = wholeProjects || key.Name == ""; key.Location == "" {
			clusters = append(clusters, key.Name)
		} else {
			clusters = append(clusters, key.String())
		}
	}
	if len(cfg.Clusters) == 0 && !wholeProjects {
		cfg.Clusters = clusters
	}
	return cfg
}
