package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

// health is how a cluster's one pd-ssd database stands.
type health int

const (
	pinned health = iota
	atRisk
	broken
)

// clusters gives the health of each, by PROJECT/NAME.
type clusters map[string]health

// site is one installation that audits a snapshot each night, into one folder and one mail server.
type site struct {
	*world
	out string
	// mailed counts the mails that newMails has returned.
	mailed int
}

func newSite(t *testing.T) *site {
	s := &site{world: &world{T: t, smtp: mailtest.Start(t, mailtest.Behaviour{})}, out: filepath.Join(t.TempDir(), "out")}
	for key, value := range map[string]string{
		"format": "json", "log_format": "json", "out": s.out, "timeouts.backoff": "1ms",
		"email.from": "fleetaudit@example.com", "email.to": "platform@example.com", "email.smtp_url": s.smtp.URL, "email.when": "change",
	} {
		s.set(key, value)
	}
	return s
}

func day(n int) time.Time { return fleet.Now.AddDate(0, 0, n-1) }

// on builds the fleet as it is on a day.
func (state clusters) on(n int) *fleet.Fleet {
	f := fleet.New()
	f.Now = day(n)
	for _, key := range slices.Sorted(maps.Keys(state)) {
		c := f.Project(path.Dir(key)).Cluster(path.Base(key), "us-central1")
		old, n4 := c.Pool("old", "n2-standard-4", 1), c.Pool("new", "n4-standard-4", 1)
		pg := c.StatefulSet("db", "pg", "pd-ssd")
		if keepNewVolumesSafe(c); state[key] == broken {
			pg.StuckOn(n4.Nodes[0])
			continue
		}
		if pg.RunOn(old.Nodes[0]); state[key] == pinned {
			pin(pg)
		}
	}
	return f
}

func (s *site) save(files fstest.MapFS) string {
	dir := s.TempDir()
	check(s.T, os.CopyFS(dir, files))
	return dir
}

// audit runs on a snapshot, and must succeed.
func (s *site) audit(files fstest.MapFS, args ...string) *process {
	s.Helper()
	return s.try(files, args...).exits(0)
}

func (s *site) try(files fstest.MapFS, args ...string) *process {
	s.Helper()
	return s.command(append([]string{"run", "--snapshot", s.save(files)}, args...)...)
}

// lacking returns a snapshot without some kinds, which no longer says that it lists everything.
func lacking(t *testing.T, f *fleet.Fleet, kinds ...string) fstest.MapFS {
	for _, c := range f.Clusters() {
		c.Objects = slices.DeleteFunc(c.Objects, func(object runtime.Object) bool {
			return slices.Contains(kinds, object.GetObjectKind().GroupVersionKind().Kind)
		})
	}
	files := f.Files()
	manifest := files["snapshot.json"]
	if manifest.Data = bytes.Replace(manifest.Data, []byte("true"), []byte("false"), 1); !json.Valid(manifest.Data) {
		t.Fatalf("snapshot.json is now %s", manifest.Data)
	}
	return files
}

// kubectlOutput returns the fleet without Google's files, and without the nodes of its N4 pools.
func kubectlOutput(f *fleet.Fleet) fstest.MapFS {
	for _, c := range f.Clusters() {
		c.Objects = slices.DeleteFunc(c.Objects, func(object runtime.Object) bool {
			node, ok := object.(interface{ GetLabels() map[string]string })
			return ok && node.GetLabels()[fleet.PoolLabel] == "new"
		})
	}
	files := f.Files()
	maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool {
		return !strings.HasSuffix(name, "objects.json") && name != "snapshot.json"
	})
	files["snapshot.json"].Data = bytes.Replace(files["snapshot.json"].Data, []byte("true"), []byte("false"), 1)
	return files
}

// reports returns the three files at the top of the folder.
func (s *site) reports() map[string]string {
	files := readFolder(s.T, s.out)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, "/") })
	return files
}

// newMails returns the text of the mails since it was last called, by recipient.
func (s *site) newMails() map[string]string {
	all, texts := s.smtp.Messages(s.T), map[string]string{}
	for _, m := range all[s.mailed:] {
		for _, to := range m.To {
			texts[to] += m.Subject + "\n" + m.Text
		}
	}
	s.mailed = len(all)
	return texts
}

// published returns the log line that the alerts match, which is empty if there is none.
func (p *process) published() logLine {
	for _, line := range p.logs() {
		if line.Message == "run published" {
			return line
		}
	}
	return logLine{}
}
