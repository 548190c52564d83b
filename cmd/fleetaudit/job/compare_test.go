package job_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/pflag"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// night audits the shop, less the named files of its snapshot, and returns the result and the Markdown report.
func (s *shop) night(t *testing.T, out string, without ...string) (r result.Result, markdown string) {
	t.Helper()
	dir, files, flags := t.TempDir(), s.fleet.Files(), pflag.NewFlagSet("run", pflag.ContinueOnError)
	maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool { return slices.Contains(without, path.Base(name)) })
	if without != nil {
		files["snapshot.json"].Data = bytes.Replace(files["snapshot.json"].Data, []byte(`"all_listed":true`), []byte(`"all_listed":false`), 1)
	}
	config.AddFlags(flags)
	err := errors.Join(os.CopyFS(dir, files), flags.Parse([]string{"--snapshot", dir, "--out", out, "--format", "json"}))
	cfg, err2 := config.Load(flags)
	var stdout bytes.Buffer
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	err = job.Run(t.Context(), cfg, job.Env{Stdout: &stdout, Stderr: io.Discard})
	report, err2 := os.ReadFile(out + "/report.md")
	if err := errors.Join(err, err2, json.Unmarshal(stdout.Bytes(), &r)); err != nil {
		t.Fatal(err)
	}
	return r, string(report)
}

func findingOf(t *testing.T, r result.Result, check string) result.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Check == check })
	if i < 0 {
		t.Fatalf("no finding of %s in %+v", check, r.Findings)
	}
	return r.Findings[i]
}

func TestAFindingThatIsNotSeenKeepsItsRestore(t *testing.T) {
	s, out := newShop(), t.TempDir()
	s.Project.RemoveDisk(s.pg.Volumes[0].Disk)
	s.night(t, out)
	r, _ := s.night(t, out, "disks.json")
	if f := findingOf(t, r, "disk-missing"); !f.NotSeen || len(f.Fixes) != 2 || !strings.HasPrefix(f.Fixes[0].Title, "Restore the disk") {
		t.Errorf("the second night has %+v", f)
	}
}

func TestAFindingThatSpreadsIsNews(t *testing.T) {
	s, out := newShop(), t.TempDir()
	unpin(s)
	first := s.Job("shop", "dump-1", "data-pg-0")
	s.night(t, out)
	news := func(want bool) (result.Finding, string) {
		t.Helper()
		r, markdown := s.night(t, out)
		f := findingOf(t, r, "disk-pool-incompatible")
		if f.IsNews() != want {
			t.Errorf("news is %t, want %t: %+v", f.IsNews(), want, f.Workloads)
		}
		return f, markdown
	}
	news(false)
	s.Remove(first.Object)
	s.Job("shop", "dump-2", "data-pg-0")
	news(false)
	s.CronJob("shop", "backup", "data-pg-0")
	news(true)
	s.Pool("next", "c4-standard-8", 1)
	if f, markdown := news(true); !slices.Equal(f.NewNodePools, list("next")) || !strings.Contains(markdown, "Pool next now exposes") {
		t.Errorf("new pools %v, and the report:\n%s", f.NewNodePools, markdown)
	}
	news(false)
}
