package config

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	sample := must(os.ReadFile("testdata/full.yaml"))(t)
	var tree map[string]any
	if err := yaml.Unmarshal(sample, &tree); err != nil {
		t.Fatal(err)
	}
	formats := map[string][]byte{
		"config.yaml": sample,
		"config":      sample,
		"config.json": must(json.MarshalIndent(tree, "", "\t"))(t),
		"config.toml": must(toml.Marshal(tree))(t),
	}
	for name, content := range formats {
		text := string(content)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for variant, in := range map[string]input{
			"clean":      {name: name, file: text},
			"upper case": {name: strings.ToUpper(name), file: text},
			"BOM":        {name: name, file: "\ufeff" + text},
			"CRLF":       {name: name, file: crlf},
			"UTF-16LE":   {name: name, file: must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf))(t)},
			"UTF-16BE":   {name: name, file: must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text))(t)},
		} {
			t.Run(name+" "+variant, func(t *testing.T) { in.gives(t, fullConfig()) })
		}
		for _, empty := range []string{"", " \r\n", "\ufeff", "\xff\xfe"} {
			t.Run(name+" empty", func(t *testing.T) { input{name: name, file: empty}.gives(t, defaultConfig()) })
		}
	}
}

func TestSpellings(t *testing.T) {
	type list = []string
	tests := []struct {
		name, file string
		want       func(*Config)
	}{
		{"c.yml", "# nothing yet\n---\n", func(*Config) {}},
		{"c.yml", "email:\nformat:\nprojects:\nsuppressions:\n  -\n", func(*Config) {}},
		{"c.yml", "---\n---\nFormat: JSON\n---\n", func(c *Config) { c.Format = "json" }},
		{"c.yml", "email.when: Change\nEmail: {FROM: a@b.c}", func(c *Config) { c.Email = Email{When: "change", From: "a@b.c"} }},
		{"c.yml", "folders: [folders/123, 123, ' 456 ']\norganizations: organizations/7", func(c *Config) { c.Folders, c.Organizations = list{"123", "456"}, list{"7"} }},
		{"c.json", `{"folders": [123456789012345678, 5.0], "concurrency": "8"}`, func(c *Config) { c.Folders, c.Concurrency = list{"123456789012345678", "5"}, 8 }},
		{"c.yml", "projects: Shop , projects/shop, pay", func(c *Config) { c.Projects = list{"shop", "pay"} }},
		{"c.yml", "clusters: [projects/p/locations/l/clusters/c, p/l/c]", func(c *Config) { c.Projects, c.Clusters = list{"p"}, list{"p/l/c"} }},
		{"c.yml", "clusters: [p/l/c, p/l/d, q/l/c]", func(c *Config) { c.Projects, c.Clusters = list{"p", "q"}, list{"p/l/c", "p/l/d", "q/l/c"} }},
		{"c.yml", "clusters: [p/l/c, d]", func(c *Config) { c.Clusters = list{"p/l/c", "d"} }},
		{"c.yml", "clusters: p/l/c\nfolders: 1", func(c *Config) { c.Folders, c.Clusters = list{"1"}, list{"p/l/c"} }},
		{"c.yml", "namespaces: [007, 1e3, no, true]\nrun_id: 1.10", func(c *Config) { c.Namespaces, c.RunID = list{"007", "1e3", "no", "true"}, "1.10" }},
		{"c.yml", "run_id: 2026-12-01T12:00:00+01:00", func(c *Config) { c.RunID = "2026-12-01T12:00:00+01:00" }},
		{"c.yml", "node_identities: On\ntimeouts: {run: 1H 30m}", func(c *Config) { c.NodeIdentities, c.Timeouts.Run = true, 90*time.Minute }},
		{"c.yml", "bigquery: {dataset: 'example.com:Ops:Audit'}", func(c *Config) { c.BigQuery.Dataset = "example.com:ops.Audit" }},
		{"c.yml", "endpoints: {iam: 'HTTPS://iam.example.com/'}\nout: GS://b/P", func(c *Config) { c.Endpoints.IAM, c.Out = "https://iam.example.com", "gs://b/P" }},
		{"c.yml", "startup_taints: ['a.io/b=true:NoSchedule', 'a.io/b:NoExecute']", func(c *Config) { c.StartupTaints = list{"a.io/b"} }},
		{
			"c.yml", "suppressions:\n- &base {Name: a, Reason: r}\n- {<<: *base, Name: b}\n- *base",
			func(c *Config) { c.Suppressions = []Suppression{{Name: "a", Reason: "r"}, {Name: "b", Reason: "r"}} },
		},
		{
			"c.toml", "[[suppressions]]\nname = 'a'\nreason = 'r'\nuntil = 2027-01-02\n[[table.rows]]\nseries = 'N5'\ndisk_type = 'PD-SSD'\nsupport = false",
			func(c *Config) {
				c.Suppressions = []Suppression{{Name: "a", Reason: "r", Until: "2027-01-02"}}
				c.Table.Rows = []TableRow{{Series: "n5", DiskType: "pd-ssd", Support: "no"}}
			},
		},
	}
	for i, test := range tests {
		t.Run(fmt.Sprint(i), func(t *testing.T) { input{name: test.name, file: test.file}.gives(t, defaultConfig(test.want)) })
	}
}

func TestUnreadableFiles(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	var wide strings.Builder
	for i := range 200 {
		fmt.Fprintf(&wide, "k%d = 1\n", i)
	}
	tests := map[string]struct{ name, file, want string }{
		"YAML syntax":       {"c.yaml", "format: json\n\tout: a", "line 2"},
		"JSON syntax":       {"c.json", "{\n\"format\": \"json\",\n}", "line 3"},
		"JSON cut short":    {"c.json", "{\n\"format\":", "line 2"},
		"TOML syntax":       {"c.toml", "format = 'json'\nout = a", "line 2"},
		"TOML misnamed":     {"c.conf", "format = 'json'", "ends in .toml"},
		"YAML key twice":    {"c.yaml", "out: a\nout: b", `"out" already defined`},
		"JSON key twice":    {"c.json", `{"out": "a", "out": "b"}`, `duplicate field "out"`},
		"two spellings":     {"c.yaml", "email.when: always\nemail: {When: change}", "email.when is set twice"},
		"two documents":     {"c.yaml", "out: a\n---\nformat: json", "line 2: a second YAML document"},
		"Latin-1":           {"c.json", "{\"out\": \"M\xe4rz\"}", "save it as UTF-8"},
		"UTF-16 and no BOM": {"c.yaml", "o\x00u\x00t\x00", "save it as UTF-8"},
		"too large":         {"c.yaml", strings.Repeat("#", maxFileBytes+1), "limit of 1 MiB"},
		"too large TOML":    {"c.toml", strings.Repeat("#", maxTOMLBytes+1), "limit of 128 KiB"},
		"deep YAML":         {"c.yaml", "projects: " + strings.Repeat("[", 20) + strings.Repeat("]", 20), "limit of 16 levels"},
		"endless YAML":      {"c.yaml", strings.Repeat("[", maxFileBytes), "max depth"},
		"endless JSON":      {"c.json", strings.Repeat("[", maxFileBytes), "max depth"},
		"endless TOML":      {"c.toml", "a = " + strings.Repeat("[", maxTOMLBytes-4), "nested"},
		"endless TOML key":  {"c.toml", strings.Repeat("a.", maxTOMLBytes/2-4) + "a = 1", "unknown key"},
		"wide YAML":         {"c.yaml", strings.Repeat("a: 1\n", 2_000), "limit of 128 keys"},
		"wide TOML":         {"c.toml", wide.String(), "unknown key"},
		"aliases":           {"c.yaml", laughs, "aliases make it larger than the limit of 4 MiB"},
		"alias of itself":   {"c.yaml", "projects: &a [*a]", "limit of 16 levels"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			input{name: test.name, file: test.file}.fails(t, test.name+": ", test.want)
		})
	}
	t.Run("missing", func(t *testing.T) {
		input{args: []string{"--config", "absent.yaml"}}.fails(t, "config file absent.yaml: no such file")
	})
}
