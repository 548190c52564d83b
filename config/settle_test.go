package config

import (
	"strings"
	"testing"
)

func (in input) fails(t *testing.T, wants ...string) string {
	t.Helper()
	c, err := in.load(t)
	if err == nil {
		t.Fatalf("got %+v, want an error with %q", c, wants)
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want it to hold %q", err, want)
		}
	}
	return err.Error()
}

func TestWrongSettings(t *testing.T) {
	const mail = "email.from: a@b.c\nemail.smtp_url: smtp://h\n"
	tests := map[string]string{
		"project: a":                             `unknown key "project"; the nearest known one is "projects"`,
		"emial: {to: a@b.c}":                     `nearest known one is "email"`,
		"email: {smtp-url: a}":                   `nearest known one is "email.smtp_url"`,
		"smtp_url: a":                            `nearest known one is "email.smtp_url"`,
		"email: {concurrency: 1}":                `nearest known one is "concurrency"`,
		"formt:":                                 `nearest known one is "format"`,
		"suppressions: [{}, {resaon: a}]":        `suppressions[1]: unknown key "resaon"; the nearest known one is "reason"`,
		"email: {routes: [{project: a}]}":        `email.routes[0]: unknown key "project"; the nearest known one is "projects"`,
		"suppressions: [{Name: a, name: b}]":     "suppressions[0]: name is set twice",
		"bigquery: ops.audit":                    "bigquery is a section and takes keys, such as bigquery.dataset",
		"suppressions: [disk-orphaned]":          "suppressions[0]: must hold keys and values",
		"out: [a, b]":                            "out: must be a single value",
		"projects: {a: b}":                       "projects: must be a list",
		"projects: [[a]]":                        "projects: must be a list of single values",
		"concurrency: 1.5":                       `concurrency: "1.5" is not a whole number`,
		"concurrency: 0":                         "concurrency: 0 is not from 1 to 256",
		"node_identities: maybe":                 "neither true nor false",
		"timeouts: {request: 60}":                `timeouts.request: "60" is not a duration with a unit`,
		"timeouts: {cluster: 0}":                 "timeouts.cluster: must be more than zero",
		"timeouts: {run: -1s}":                   "timeouts.run: must not be negative",
		"projects: shop-*":                       "patterns go in include.projects",
		"projects: a b":                          `"a b" is not a project id`,
		"folders: organizations/1":               "is not a folder's number",
		"organizations: example.com":             "is not an organization's number",
		"clusters: shop/main":                    "is not NAME or PROJECT/LOCATION/NAME",
		"namespaces: a_b":                        "is not a namespace's name",
		"exclude: {projects: 'a*[b'}":            `exclude.projects: "a*[b" is not a valid pattern`,
		"include: {clusters: shop/*}":            "can match neither",
		"{snapshot: s, kubeconfig: k}":           "snapshot: cannot go with kubeconfig",
		"{snapshot: s, context: c}":              "snapshot: cannot go with kubeconfig",
		"impersonate_service_account: a":         "is not a service account's email",
		"endpoints.iam: iam.example.com":         "is not a scheme and host alone",
		"endpoints.iam: https://h/v1":            "is not a scheme and host alone",
		"endpoints.iam: https://h:70000":         "is not a scheme and host alone",
		"endpoints.iam: http://example.com":      "use https",
		"connect: {order: []}":                   "connect.order: needs at least one value",
		"connect: {order: vpn}":                  "is not one of dns, public, private, gateway",
		"connect.clusters: [{order: dns}]":       "connect.clusters[0].cluster: is needed",
		"format: html":                           "is not one of text, markdown, json",
		"fail_on: severe":                        "is not one of critical, high, medium, low, info, incomplete",
		"out: s3://bucket":                       "neither a folder nor gs://",
		"out: gs:/bucket":                        "neither a folder nor gs://",
		`run_id: "a\e[2Jb"`:                      `"a\x1b[2Jb" is not a run id`,
		"bigquery.dataset: audit":                "is not PROJECT.DATASET",
		"bigquery.dataset: ops.fleet-audit":      "is not PROJECT.DATASET",
		"history.gone_after_days: -1":            "must not be negative",
		"task: {index: 2, count: 2}":             "task.index: 2 is not from 0 to 1",
		"task: {count: 0}":                       "task.count: 0 is not from 1 to 10000",
		"email: {to: a@b.c}":                     "email.from: is needed to send mail",
		"chat.webhook_url: http://example.com/x": "must be the https:// address",
		"links.report: javascript:alert(1)":      "is not a web address",
		"bigquery.namespace_labels: team=pay":    "is not a label's key",

		mail + `email.to: "a@b.c\nBcc: d@e.f"`:                                                  "is not an email address",
		mail + "email.routes: [{to: a@b.c}]":                                                    "email.routes[0]: needs at least one of",
		mail + "email.routes: [{projects: a}]":                                                  "email.routes[0].to: needs at least one value",
		mail + "email.routes: [{to: a@b.c, namespace_label: 'a: b'}]":                           "is not a label selector",
		"suppressions: [{name: a, reason: ' '}]":                                                "suppressions[0].reason: is needed",
		"suppressions: [{reason: r}]":                                                           "suppressions[0]: needs at least one of",
		"suppressions: [{name: a, reason: r, until: 01/02/2027}]":                               "is not a date as YYYY-MM-DD",
		"suppressions: [{name: a, reason: r, until: 2027-02-30}]":                               "is not a date as YYYY-MM-DD",
		"table.rows: [{series: n5, disk_type: ssd, support: yes}]":                              "is not a disk type",
		"table.rows: [{series: n5, disk_type: pd-ssd}]":                                         "table.rows[0].support: is needed",
		"table.rows: [{support: no, min_vcpus: 4}]":                                             "min_vcpus: needs support: yes",
		"table.rows: [&a {series: n5, disk_type: pd-ssd, support: no}, {<<: *a, support: yes}]": "table.rows[1]: contradicts an earlier row",
	}
	for file, want := range tests {
		t.Run(file, func(t *testing.T) { input{file: file}.fails(t, want) })
	}
}

func TestProblemsAreCapped(t *testing.T) {
	input{file: "folders: " + strings.Repeat("x,", 100)}.fails(t, "and 80 more")
}

func TestFractionIsNotText(t *testing.T) {
	input{name: "c.json", file: `{"run_id": 1.10}`}.fails(t, "run_id: must be a whole number, or text in quotes")
}

func TestMisspelledVariable(t *testing.T) {
	input{env: map[string]string{"FLEETAUDIT_PROJECT": "a"}}.fails(t, `nearest known one is "FLEETAUDIT_PROJECTS"`)
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, file := range []string{
		"email.smtp_url: smtp://u:hunter2/x@h",
		"email.smtp_url: smtp://u:25#hunter2@h",
		"email.smtp_url: smtp://u:hunter2%zz@h",
		"email.smtp_url: u:hunter2@h:587",
		"email.smtp_url: [smtp://u:hunter2@h]",
		"email: {smtp_url:smtp://u:hunter2@h}",
		"email: smtp://u:hunter2@h",
		"chat.webhook_url: http://example.com/hunter2",
		"chat.webhook_url: [https://example.com/hunter2]",
		"chat: https://example.com/hunter2",
		"chat.when: https://hooks.slack.com/services/hunter2",
		"email.to: https://chat.googleapis.com/v1/spaces/A/messages?key=hunter2",
		"email.from: smtp://u:hunter2" + strings.Repeat("x", 100) + "@h",
		"endpoints.iam: https://u:hunter2@h",
		"access_token: Bearer hunter2",
		"access_token: !!int hunter2 x",
		"access_token:hunter2",
		"{access_token:hunter2}",
		"impersonate_service_account: ya29.hunter2",
	} {
		t.Run("", func(t *testing.T) {
			if message := (input{file: file}).fails(t); strings.Contains(message, "hunter2") {
				t.Errorf("%s: the secret is in %q", file, message)
			}
		})
	}
}
