package digest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

func TestScriptRunsOnlyPins(t *testing.T) {
	const name = "StatefulSet app/pg in shop-prod/us-central1/storefront"
	const pinned = "# " + name + ": Pin it\n# It restarts.\npatch\n"
	pin := result.Fix{Title: "Pin it", Notes: []string{"It restarts."}, Commands: []string{"patch"}, Scriptable: true}
	helm := pin
	helm.UndoneBy = "Helm release pg"
	with := func(fix result.Fix) edit { return func(f *result.Finding) { f.Fixes[0] = fix } }
	other := func(f *result.Finding) { f.Check, f.Exposes = "disk-overprovisioned", false }
	for about, test := range map[string]struct {
		findings []result.Finding
		want     Script
	}{
		"two volumes, one pin": {[]result.Finding{claim(sample.Shop, "pg", 0, with(pin)), claim(sample.Shop, "pg", 1, with(pin))}, Script{Commands: pinned}},
		"another problem":      {[]result.Finding{claim(sample.Shop, "pg", 0, with(pin)), claim(sample.Shop, "pg", 1, other)}, Script{Commands: pinned}},
		"under Helm": {
			[]result.Finding{claim(sample.Shop, "pg", 0, with(helm))},
			Script{"# Also in Git: " + name + ", or Helm release pg undoes its fix.\n", pinned},
		},
		"a move of data": {
			[]result.Finding{claim(sample.Shop, "pg", 0, with(result.Fix{Title: "Move it", Commands: []string{"move"}}))},
			Script{Todo: "# By hand: " + name + ": Move it\n"},
		},
		"not seen": {
			[]result.Finding{claim(sample.Shop, "pg", 0, with(pin), func(f *result.Finding) { f.NotSeen = true })},
			Script{Todo: "# By hand: " + name + " was not seen in this run, so its fix may be out of date.\n"},
		},
	} {
		if diff := cmp.Diff(test.want, Of(night(test.findings...)).Entries()[0].Script()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", about, diff)
		}
	}
}

func TestACommentIsTextEvenWithoutItsMark(t *testing.T) {
	line := comment("pg's $(echo a) `echo b`; echo c\necho d | echo e && \"f\" * ~ !! \\")
	out, err := exec.Command("sh", "-c", "echo "+strings.TrimPrefix(line, "#")).CombinedOutput()
	if want := "pg’s echo a echo b echo c echo d echo e f\n"; err != nil || string(out) != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}
