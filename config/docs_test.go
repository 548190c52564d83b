package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const page = "../docs/configuration.md"

func TestPageListsEveryKey(t *testing.T) {
	type row struct{ Flag, Default string }
	want := map[string]row{}
	for key, kind := range keys {
		want[key] = row{Default: defaults[key]}
		if variable, ok := cloudRun[key]; ok {
			want[key] = row{Default: strings.TrimSuffix(variable+", else "+defaults[key], ", else ")}
		}
		if isList(key) && kind.Elem().Kind() == reflect.Struct {
			for member := range keysOf(kind.Elem()) {
				want[key+"[]."+member] = row{}
			}
		}
	}
	for _, flag := range keyFlags {
		want[flag.key] = row{"--" + flag.name, want[flag.key].Default}
	}

	text := string(must(os.ReadFile(page))(t))
	got := map[string]row{}
	for _, cells := range regexp.MustCompile("(?m)^\\| `([a-z_.\\[\\]]+)` \\|(.*?)\\|(.*?)\\|.+\\|$").FindAllStringSubmatch(text, -1) {
		plain := func(cell string) string { return strings.TrimSpace(strings.ReplaceAll(cell, "`", "")) }
		got[cells[1]] = row{plain(cells[2]), plain(cells[3])}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-code +page):\n%s", page, diff)
	}
	for _, limit := range []string{
		fmt.Sprintf("%d MiB", maxFileBytes>>20), fmt.Sprintf("%d KiB", maxTOMLBytes>>10),
		fmt.Sprintf("%d levels", maxDepth), fmt.Sprintf("%d keys", maxKeys),
		fmt.Sprintf("1 to %d", maxConcurrency), fmt.Sprintf("1 to %d", maxTasks), fmt.Sprintf("0 to %d", maxRetries),
	} {
		if !strings.Contains(text, limit) {
			t.Errorf("%s does not state the limit %q", page, limit)
		}
	}
}

func TestPageExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile(page))(t)), -1)
	if len(examples) == 0 {
		t.Fatal("no examples found")
	}
	for _, example := range examples {
		in := input{file: example[1], env: map[string]string{"FLEETAUDIT_EMAIL_SMTP_URL": "smtp://mail.example.com:587"}}
		if _, err := in.load(t); err != nil {
			t.Errorf("%v, in:\n%s", err, example[1])
		}
	}
}

func TestExampleFileLoads(t *testing.T) {
	cfg, err := input{file: string(must(os.ReadFile("../examples/fleetaudit.yaml"))(t))}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	if cfg.Target.To != "n4" || len(cfg.Email.Routes) != 1 || len(cfg.Suppressions) != 1 {
		t.Errorf("config = %+v, want the example's target, route and suppression", cfg)
	}
}
