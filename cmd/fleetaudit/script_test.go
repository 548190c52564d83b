package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// TestScripts runs the built binary through testdata/script. Each script starts with a copy of
// the hand-made snapshot testdata/shop, and has none of the user's environment.
func TestScripts(t *testing.T) {
	binary := testenv.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary))
			return os.CopyFS(filepath.Join(env.WorkDir, "shop"), os.DirFS("testdata/shop"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "findings": findings, "everycheck": everyCheck, "google": google, "fixture": fixture,
		},
	})
}

// exits STATUS PROGRAM ARG... is exec, for one exit status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// findings FILE prints a result's findings, open and then resolved, one a line.
func findings(ts *testscript.TestScript, negated bool, args []string) {
	r := readResult(ts, negated, args)
	var text strings.Builder
	list := func(status string, f result.Finding) {
		_, _ = fmt.Fprintln(&text, strings.Join(strings.Fields(fmt.Sprint(status, " ", f.Severity, " ", f.Check, " ", f.Project, " ", f.Name, " ", strings.Join(f.NodePools, ","))), " "))
	}
	for _, f := range r.Findings {
		list(string(f.Status), f)
	}
	for _, f := range r.Resolved {
		list("resolved", f)
	}
	_, err := fmt.Fprint(ts.Stdout(), text.String())
	ts.Check(err)
}

// everycheck FILE fails unless the result has a finding of every check that run has.
func everyCheck(ts *testscript.TestScript, negated bool, args []string) {
	raised := map[string]bool{}
	for _, f := range readResult(ts, negated, args).Findings {
		raised[f.Check] = true
	}
	for _, description := range audit.Checks() {
		if !raised[description.ID] && !description.OnChange {
			ts.Fatalf("no finding of %s", description.ID)
		}
	}
}

func readResult(ts *testscript.TestScript, negated bool, args []string) (r result.Result) {
	if negated || len(args) != 1 {
		ts.Fatalf("want one result file")
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &r))
	return r
}

// google serves two projects on loopback, sets a token and every endpoint, and writes kubeconfig for shop-prod's cluster.
func google(ts *testscript.TestScript, _ bool, _ []string) {
	f := fleet.New()
	organization := f.Organization("1")
	for _, project := range []*fleet.Project{organization.Folder("2").Project("shop-prod"), organization.Project("pay-prod")} {
		c := project.Cluster(strings.TrimSuffix(project.ID, "-prod"), "us-central1")
		old := c.Pool("old", "n2-standard-4", 1)
		c.Pool("new", "n4-standard-4", 1)
		c.StatefulSet("db", "pg", "pd-ssd").RunOn(old.Nodes[0])
		c.StatefulSet("queue", "mq", "pd-balanced").RunOn(old.Nodes[0])
	}
	server := double.Start(f)
	ts.Defer(server.Close)
	ts.Setenv("GOOGLE_OAUTH_ACCESS_TOKEN", server.Token)
	for _, api := range strings.Fields("CONTAINER COMPUTE RESOURCEMANAGER IAM IAMCREDENTIALS CONNECTGATEWAY MONITORING CLOUDQUOTAS BIGQUERY STORAGE") {
		ts.Setenv("FLEETAUDIT_ENDPOINTS_"+api, server.URL)
	}
	ts.Check(os.WriteFile(ts.MkAbs("kubeconfig"), server.Kubeconfig(f.Clusters()[0]), 0o600))
}

// fixture FOLDER DIR copies a folder of testdata.
func fixture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: fixture FOLDER DIR")
	}
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(filepath.Join("testdata", args[0]))))
}
