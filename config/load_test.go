package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

// input is what a user gives: a file's name and text, variables and arguments.
type input struct {
	name, file string
	env        map[string]string
	args       []string
}

func (in input) load(t *testing.T) (*Config, error) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, envPrefix) || strings.HasPrefix(name, "CLOUD_RUN_") || name == "GOOGLE_OAUTH_ACCESS_TOKEN" {
			t.Setenv(name, "")
		}
	}
	if in.name == "" && in.file != "" {
		in.name = "config.yaml"
	}
	if in.name != "" {
		name := filepath.Join(t.TempDir(), in.name)
		if err := os.WriteFile(name, []byte(in.file), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("FLEETAUDIT_CONFIG", name)
	}
	for name, value := range in.env {
		t.Setenv(name, value)
	}
	flags := pflag.NewFlagSet("plan", pflag.ContinueOnError)
	flags.String("to", "", "a flag that is not ours")
	AddFlags(flags)
	if err := flags.Parse(in.args); err != nil {
		t.Fatal(err)
	}
	return Load(flags)
}

func (in input) gives(t *testing.T, want *Config) {
	t.Helper()
	got, err := in.load(t)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func defaultConfig(edits ...func(*Config)) *Config {
	c := &Config{
		Connect:     Connect{Order: []string{"dns", "public", "private", "gateway"}},
		Concurrency: 16,
		Timeouts:    Timeouts{Request: time.Minute, Cluster: 5 * time.Minute, Backoff: time.Second},
		Format:      "text",
		LogFormat:   "auto",
		Target:      Target{Performance: "measured"},
		History:     History{GoneAfterDays: 14},
		Email:       Email{When: "always"},
		Task:        Task{Count: 1, MaxRetries: 3},
	}
	for _, edit := range edits {
		edit(c)
	}
	return c
}

// fullConfig is what testdata/full.yaml says.
func fullConfig() *Config {
	return &Config{
		Projects: []string{"shop-prod", "example.com:legacy"}, Folders: []string{"123456789012"}, Organizations: []string{"42"},
		Clusters: []string{"main", "shop-prod/us-central1/edge"}, Namespaces: []string{"db"},
		Include:    Patterns{Projects: []string{"shop-*"}, Clusters: []string{"*/us-*/*"}},
		Exclude:    Patterns{Projects: []string{"*-sandbox"}, Clusters: []string{"ci-*"}},
		Kubeconfig: "kube.yaml", Context: "prod",
		AccessToken: "a-token", Impersonate: "audit@ops.iam.gserviceaccount.com",
		Endpoints: Endpoints{
			Container: "https://container.example.com", Compute: "https://compute.example.com",
			ResourceManager: "https://resourcemanager.example.com", IAM: "https://iam.example.com",
			IAMCredentials: "https://iamcredentials.example.com", ConnectGateway: "https://connectgateway.example.com",
			Monitoring: "https://monitoring.example.com", CloudQuotas: "https://cloudquotas.example.com",
			BigQuery: "https://bigquery.example.com", Storage: "http://127.0.0.1:4443",
		},
		Connect:     Connect{Order: []string{"private", "dns"}, Clusters: []ClusterConnect{{Cluster: "edge", Order: []string{"gateway"}}}},
		Concurrency: 4,
		Timeouts:    Timeouts{Request: 30 * time.Second, Cluster: 2 * time.Minute, Run: time.Hour, Backoff: 250 * time.Millisecond},
		Checks:      Checks{Disable: []string{"identity", "disk-orphaned"}},
		Table: Table{Allowlisted: []string{"shop-prod"}, Rows: []TableRow{
			{Series: "n5", DiskType: "pd-ssd", Support: "no"},
			{Series: "n5", DiskType: "hyperdisk-extreme", Support: "yes", MinVCPUs: 64, Source: "our account team"},
		}},
		StartupTaints: []string{"example.com/warming"},
		Suppressions: []Suppression{{
			Check: "disk-*", Project: "shop-prod", Cluster: "main", Namespace: "db", Name: "data-pg-*",
			Reason: "Zoë moves it in März", Until: "2027-03-31",
		}},
		Target: Target{To: "n4", Performance: "match", Waves: "env=dev,prod", Owner: "team"},
		Prices: Prices{Region: "europe-west4", Date: "2026-11", Rows: []PriceRow{
			{DiskType: "hyperdisk-balanced", GiB: 0.088, IOPS: 0.0055, ThroughputMiB: 0.044}, {DiskType: "pd-ssd", Regional: true, GiB: 1},
		}, Machines: []MachinePrice{{Series: "n4", VCPU: 0.034, GiB: 0.004}}},
		NodeIdentities: true,
		Format:         "json", LogFormat: "text", Out: "gs://audits/fleet", RunID: "night-1", FailOn: []string{"high", "incomplete"},
		History:  History{GoneAfterDays: 30},
		BigQuery: BigQuery{Dataset: "ops.Fleet_Audit", NamespaceLabels: []string{"team"}},
		Chat:     Chat{WebhookURL: "https://chat.example.com/hook?key=k", When: "change"},
		Links:    Links{Report: "https://example.com/report.html", Dashboard: "https://example.com/dashboard"},
		Email: Email{
			To: []string{"platform@example.com"}, From: "Fleet audit <audit@example.com>",
			SMTPURL: "smtp://audit:p%2Fw@mail.example.com:587", When: "change",
			Routes: []Route{{
				To: []string{"pay@example.com"}, Projects: []string{"pay-*"},
				ProjectLabel: "env in (prod, staging)", NamespaceLabel: "team=payments",
			}},
		},
		Task: Task{Index: 1, Count: 2, Attempt: 1, MaxRetries: 1},
	}
}

func TestEveryKeyIsAVariable(t *testing.T) {
	settings, err := readFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{}
	for key := range keys {
		switch value := settings[key].(type) {
		case nil:
			if key != "snapshot" { // it cannot go with kubeconfig
				t.Errorf("testdata/full.yaml lacks %s", key)
			}
		case string:
			env[envName(key)] = value
		default:
			text, err := json.Marshal(value)
			if err != nil {
				t.Fatal(err)
			}
			env[envName(key)] = string(text)
		}
	}
	input{env: env}.gives(t, fullConfig())
}

func TestLayers(t *testing.T) {
	type env = map[string]string
	cloudRun := env{"CLOUD_RUN_EXECUTION": "job-x7", "CLOUD_RUN_TASK_INDEX": "2", "CLOUD_RUN_TASK_COUNT": "4", "CLOUD_RUN_TASK_ATTEMPT": "1"}
	tests := map[string]struct {
		in   input
		want func(*Config)
	}{
		"nothing but another command's flag": {input{args: []string{"--to", "n4"}}, func(*Config) {}},
		"flags over environment over file": {
			input{
				file: "{projects: [a], out: a, format: json, timeouts: {request: 1s, cluster: 1s}}",
				env:  env{"FLEETAUDIT_PROJECTS": "b", "FLEETAUDIT_OUT": "b", "FLEETAUDIT_TIMEOUTS_CLUSTER": "2s"},
				args: []string{"--project", "c"},
			},
			func(c *Config) {
				c.Projects, c.Out, c.Format = []string{"c"}, "b", "json"
				c.Timeouts.Request, c.Timeouts.Cluster = time.Second, 2*time.Second
			},
		},
		"an empty flag clears and an empty variable does not": {
			input{file: "{out: a, run_id: a}", env: env{"FLEETAUDIT_RUN_ID": ""}, args: []string{"--out="}},
			func(c *Config) { c.RunID = "a" },
		},
		"--config over its variable": {input{file: "format: json", args: []string{"--config", os.DevNull}}, func(*Config) {}},
		"every flag": {
			input{args: strings.Fields(`--project a,b --project a --folder 1 --organization 2 --cluster c --namespace n --snapshot s
				--impersonate-service-account a@b.c --disable nodes --format markdown --log-format json --out o --bigquery p.d --run-id r --fail-on low`)},
			func(c *Config) {
				c.Projects, c.Folders, c.Organizations = []string{"a", "b"}, []string{"1"}, []string{"2"}
				c.Clusters, c.Namespaces, c.Snapshot, c.Impersonate = []string{"c"}, []string{"n"}, "s", "a@b.c"
				c.Checks.Disable, c.Format, c.LogFormat, c.Out = []string{"nodes"}, "markdown", "json", "o"
				c.BigQuery.Dataset, c.RunID, c.FailOn = "p.d", "r", []string{"low"}
			},
		},
		"Cloud Run": {input{env: cloudRun}, func(c *Config) { c.RunID, c.Task = "job-x7", Task{2, 4, 1, 3} }},
		"a setting over Cloud Run's": {
			input{env: cloudRun, file: "task: {count: 9}", args: []string{"--run-id", "mine"}},
			func(c *Config) { c.RunID, c.Task = "mine", Task{2, 9, 1, 3} },
		},
		"Google's token variable": {
			input{file: "access_token: old", env: env{"GOOGLE_OAUTH_ACCESS_TOKEN": "theirs\n"}},
			func(c *Config) { c.AccessToken = "theirs" },
		},
		"our token variable first": {
			input{env: env{"GOOGLE_OAUTH_ACCESS_TOKEN": "theirs", "FLEETAUDIT_ACCESS_TOKEN": "ours"}},
			func(c *Config) { c.AccessToken = "ours" },
		},
		"spaces around commas": {
			input{env: env{"FLEETAUDIT_PROJECTS": " a , b,,a, "}, args: []string{"--fail-on", "HIGH , incomplete"}},
			func(c *Config) { c.Projects, c.FailOn = []string{"a", "b"}, []string{"high", "incomplete"} },
		},
		"entries as YAML, and as JSON with its own escapes": {
			input{env: env{
				"FLEETAUDIT_CONNECT_CLUSTERS": "- cluster: a\n  order: dns, gateway",
				"FLEETAUDIT_SUPPRESSIONS":     `{"name": "a", "reason": "\ud83d\udea7 a\/b, c"}`,
			}},
			func(c *Config) {
				c.Connect.Clusters = []ClusterConnect{{"a", []string{"dns", "gateway"}}}
				c.Suppressions = []Suppression{{Name: "a", Reason: "🚧 a/b, c"}}
			},
		},
		"variables of other programs": {input{env: env{"FLEETAUDIT_PORT": "tcp://10.0.0.1:80", "FLEETAUDIT_VERSION": "1"}}, func(*Config) {}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test.in.gives(t, defaultConfig(test.want)) })
	}
}

func TestUsesKubeconfig(t *testing.T) {
	for arg, want := range map[string]bool{"--context=prod": true, "--kubeconfig=k": true, "--project=a": false} {
		c, err := input{args: []string{arg}}.load(t)
		if err != nil || c.UsesKubeconfig() != want {
			t.Errorf("%s: got %+v, %v; want UsesKubeconfig %v", arg, c, err, want)
		}
	}
}

func TestLoadNeedsNoneOfOurFlags(t *testing.T) {
	t.Setenv("FLEETAUDIT_FORMAT", "json")
	c, err := Load(pflag.NewFlagSet("explain", pflag.ContinueOnError))
	if err != nil || c.Format != "json" {
		t.Errorf("got %+v, %v; want format json", c, err)
	}
}
