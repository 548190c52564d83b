//go:build integration

package deploy

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/report/warehouse"
)

// state is what the last run of tests/module.tftest.hcl left behind.
type state struct {
	Outputs map[string]struct{ Value json.RawMessage }
	Root    struct {
		Resources []struct {
			Address string
			Values  json.RawMessage
		}
	} `json:"root_module"`
}

func TestModule(t *testing.T) {
	tofu := moduleCopy(t)
	tofu("fmt", "-check", "-diff", "-recursive")
	tofu("validate", "-no-color")

	var applied state
	for line := range bytes.Lines(tofu("test", "-json", "-verbose")) {
		event := decode[struct {
			State *struct{ Values state } `json:"test_state"`
		}](t, line)
		if event.State != nil {
			applied = event.State.Values
		}
	}
	t.Run("the job's settings load", applied.checkSettings)
	t.Run("both roles hold what the chosen groups read", applied.checkRoles)
	t.Run("the dashboard link is the binary's", func(t *testing.T) {
		if diff := cmp.Diff(warehouse.DashboardURL("ops.fleetaudit"), decode[string](t, applied.Outputs["dashboard_url"].Value)); diff != "" {
			t.Error(diff)
		}
	})
	// The real provider never stores a write-only argument. The mock does, which shows where the password went.
	t.Run("the password and the webhook go to write-only arguments alone", func(t *testing.T) {
		var holders []string
		for _, resource := range applied.Root.Resources {
			for name, value := range decode[map[string]json.RawMessage](t, resource.Values) {
				if bytes.Contains(value, []byte("hunter2")) && name != "secret_data_wo" {
					holders = append(holders, resource.Address+"."+name)
				}
			}
		}
		if len(holders) > 0 {
			t.Errorf("it is in %q", holders)
		}
	})
}

// moduleCopy initializes a copy of the module with the provider that is installed beside tofu,
// and returns a function that runs tofu there, with no credentials.
func moduleCopy(t *testing.T) func(args ...string) []byte {
	program, err := exec.LookPath("tofu")
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	module := filepath.Join(home, "module")
	if err := os.CopyFS(module, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	plugins := filepath.Join(filepath.Dir(program), "..", "plugins")
	useInstalledProvider(t, module, plugins)
	tofu := func(args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir, command.Env, command.Stderr = module, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, &stderr
		stdout, err := command.Output()
		if err != nil {
			for line := range bytes.Lines(stdout) {
				t.Logf("%.1500s", line) // a verbose plan is one huge line
			}
			t.Fatalf("tofu %s: %v\n%s", args[0], err, &stderr)
		}
		return stdout
	}
	tofu("init", "-no-color", "-backend=false", "-plugin-dir="+plugins)
	return tofu
}

// useInstalledProvider spells out the provider's source as it is installed, since Terraform
// and OpenTofu complete the short form differently.
func useInstalledProvider(t *testing.T, module, plugins string) {
	const short = "hashicorp/google"
	installed, err := fs.Glob(os.DirFS(plugins), "*/"+short)
	if err != nil || len(installed) == 0 {
		t.Fatalf("%s holds no %s provider (%v)", plugins, short, err)
	}
	name := filepath.Join(module, "main.tf")
	if err := os.WriteFile(name, []byte(strings.Replace(readText(t, name), short, installed[0], 1)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (s state) resource(t *testing.T, address string) []byte {
	t.Helper()
	for _, resource := range s.Root.Resources {
		if resource.Address == address {
			return resource.Values
		}
	}
	t.Fatalf("the state has no %s", address)
	return nil
}

func (s state) checkSettings(t *testing.T) {
	type task struct {
		Containers []struct {
			Env []struct{ Name, Value string }
		}
	}
	job := decode[struct{ Template []struct{ Template []task } }](t, s.resource(t, "google_cloud_run_v2_job.audit"))
	file := decode[struct {
		Text string `json:"secret_data"`
	}](t, s.resource(t, "google_secret_manager_secret_version.config[0]"))
	// Stand in for Cloud Run, which supplies the secrets.
	for _, variable := range job.Template[0].Template[0].Containers[0].Env {
		switch variable.Name {
		case "FLEETAUDIT_EMAIL_SMTP_URL":
			variable.Value = "smtp://mail.example.com:587"
		case "FLEETAUDIT_CHAT_WEBHOOK_URL":
			variable.Value = "https://chat.example.com/hook"
		case "FLEETAUDIT_CONFIG":
			variable.Value = filepath.Join(t.TempDir(), filepath.Base(variable.Value))
			if err := os.WriteFile(variable.Value, []byte(file.Text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv(variable.Name, variable.Value)
	}
	got, err := config.Load(pflag.NewFlagSet("run", pflag.ContinueOnError))
	if err != nil {
		t.Fatal(err)
	}
	want := *got
	want.Projects, want.Folders = []string{"shop"}, []string{"123"}
	want.Checks.Disable = []string{"attachments", "identity", "nodes", "series-unknown"}
	want.Out, want.BigQuery.Dataset, want.LogFormat = "gs://ops-fleetaudit", "ops.fleetaudit", "json"
	want.Timeouts.Run, want.Task.MaxRetries = 108*time.Minute, 1
	want.Email = config.Email{From: "audit@example.com", To: []string{`"Platform, on call" <oncall@example.com>`}, SMTPURL: "smtp://mail.example.com:587", When: "change"}
	want.Chat.WebhookURL = "https://chat.example.com/hook"
	want.Target.To = "n4"
	want.Suppressions = []config.Suppression{{Check: "disk-orphaned", Reason: "kept for rollback", Until: "2027-03-31"}}
	want.Table.Rows = []config.TableRow{{Series: "n5", DiskType: "pd-ssd", Support: "no"}}
	if diff := cmp.Diff(&want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func (s state) checkRoles(t *testing.T) {
	var wantPermissions, wantRules, gotRules []string
	for _, source := range append(sourcesWithout(t, "attachments", "identity", "nodes"), inventory.PlanningSources...) {
		wantPermissions = append(wantPermissions, gcp.Permissions(source)...)
		if rule := ruleFor(source); rule != nil {
			wantRules = append(wantRules, strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), " "))
		}
	}
	slices.Sort(wantPermissions)
	role := decode[struct{ Permissions []string }](t, s.resource(t, `google_organization_iam_custom_role.reader["42"]`))
	if diff := cmp.Diff(slices.Compact(wantPermissions), role.Permissions, anyOrder); diff != "" {
		t.Errorf("the read role (-code +module):\n%s", diff)
	}

	var clusterRole rbacv1.ClusterRole
	var binding rbacv1.ClusterRoleBinding
	first, second, _ := strings.Cut(decode[string](t, s.Outputs["cluster_role"].Value), "---\n")
	if err := yaml.UnmarshalStrict([]byte(first), &clusterRole); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(second), &binding); err != nil {
		t.Fatal(err)
	}
	for _, rule := range clusterRole.Rules {
		gotRules = append(gotRules, strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), " "))
	}
	if diff := cmp.Diff(wantRules, gotRules, anyOrder); diff != "" {
		t.Errorf("the ClusterRole (-code +module):\n%s", diff)
	}
	if binding.RoleRef.Name != clusterRole.Name || binding.Subjects[0].Name != "fleetaudit@ops.iam.gserviceaccount.com" {
		t.Errorf("%+v does not bind the role to the job's account", binding)
	}
}
