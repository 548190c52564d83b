//go:build integration

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

func TestTheWorkflowPassesActionlint(t *testing.T) {
	lint := exec.CommandContext(t.Context(), "actionlint", "-")
	lint.Dir, lint.Stdin = t.TempDir(), strings.NewReader(checkPageBlock(t, "name: fleetaudit"))
	if output, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// TestTheWorkflowJudgesAPullRequest runs the manual's own steps, with Git, Helm and Kustomize, on a snapshot in place of the fleet.
func TestTheWorkflowJudgesAPullRequest(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			Env   map[string]string
			Steps []struct{ Name, Run string }
		}
	}
	check(t, yaml.Unmarshal([]byte(checkPageBlock(t, "name: fleetaudit")), &workflow))
	repository, err := txtar.ParseFile("testdata/repository.txtar")
	check(t, err)
	f, snapshot := fleet.New(), t.TempDir()
	for _, name := range []string{"main", "spare"} {
		c := f.Project("shop-prod").Cluster(name, "us-central1")
		old := c.Pool("old", "n2-standard-8", 1)
		c.Pool("new", "n4-standard-8", 1)
		c.Volume("shop", "archive", "pd-ssd")
		pg := c.StatefulSet("shop", "pg", "pd-ssd")
		pg.Spec.NodeSelector = map[string]string{"cloud.google.com/machine-family": "n2"}
		pg.RunOn(old.Nodes[0])
	}
	check(t, os.CopyFS(snapshot, f.Files()))

	for name, test := range map[string]struct {
		edit  string
		fails bool
		says  []string
	}{
		"a new image": {edit: "echo 'tag: 18' >> clusters/main/values.yaml", says: []string{"The change passes", "Read 2 clusters"}},
		"a pin goes in one cluster and a claim in the other": {
			edit:  "echo '{}' > clusters/main/values.yaml; echo 'resources: [notes.yaml]' > clusters/spare/kustomization.yaml",
			fails: true,
			says: []string{
				"does not pass: 2 problems", "after/main/chart.yaml", "can land on pool new", "In: shop-prod/us-central1/main\n",
				"before/spare/extras.yaml", "shop/archive would be destroyed", "In: shop-prod/us-central1/spare\n",
			},
		},
		"the chart's claim template changes": {
			edit: "sed -i s/200Gi/300Gi/ chart/templates/pg.yaml", fails: true, says: []string{"volumeClaimTemplates cannot be changed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, temp := t.TempDir(), t.TempDir()
			check(t, txtar.Write(repository, dir))
			env := []string{
				"PATH=" + filepath.Dir(testenv.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + temp,
				"RUNNER_TEMP=" + temp, "GITHUB_STEP_SUMMARY=" + filepath.Join(temp, "summary.md"), "FLEETAUDIT_SNAPSHOT=" + snapshot,
			}
			for key, value := range workflow.Jobs["check"].Env {
				env = append(env, key+"="+value)
			}
			run := func(script string) (string, error) {
				bash := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", script)
				bash.Dir, bash.Env = dir, env
				output, err := bash.CombinedOutput()
				return string(output), err
			}
			steps := map[string]string{}
			for _, step := range workflow.Jobs["check"].Steps {
				steps[step.Name] = step.Run
			}
			merge := "git init -qb main; git config user.name Test; git config user.email test@example.com; git add .; git commit -qm Base\n" +
				"git switch -qc pull; " + test.edit + "; git commit -qam Change; git switch -q main; git merge -q --no-ff --no-edit pull\n"
			if output, err := run(merge + steps["Render"]); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			output, failure := run(steps["Check"])
			summary, err := os.ReadFile(filepath.Join(temp, "summary.md"))
			if err != nil || (failure != nil) != test.fails {
				t.Fatalf("%v, %v\n%s", failure, err, output)
			}
			for _, want := range test.says {
				if !strings.Contains(string(summary), want) {
					t.Errorf("the summary lacks %q:\n%s", want, summary)
				}
			}
		})
	}
}
