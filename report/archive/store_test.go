package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOpenRefusesOtherAddresses(t *testing.T) {
	for _, out := range []string{"", "gs://", "gs:///prefix", "s3://audits"} {
		if _, err := Open(t.Context(), out, Options{}); !strings.Contains(fmt.Sprint(err), "gs://bucket/prefix") {
			t.Errorf("Open(%q): %v", out, err)
		}
	}
}

func TestFailedWriteLeavesTheOldFile(t *testing.T) {
	onEach(t, func(t *testing.T, a *Archive) {
		for _, size := range []int{0, 100 << 10, uploadChunk + 200<<10} {
			name, old := fmt.Sprint(runsDir, size), strings.Repeat("o", size)
			check(t, a.write(t.Context(), name, ifAbsent, text(old)))
			err := a.write(t.Context(), name, replace, func(w io.Writer) error {
				return errors.Join(text(strings.Repeat("n", size))(w), errFull)
			})
			if !errors.Is(err, errFull) {
				t.Errorf("%d bytes: got %v, want the cause", size, err)
			}
			if err := a.write(t.Context(), name, ifAbsent, text(old+"n")); !errors.Is(err, fs.ErrExist) {
				t.Errorf("%d bytes: creating it again: %v", size, err)
			}
			if get(t, a, name) != old {
				t.Errorf("%d bytes: the file changed", size)
			}
		}
	})
}

func TestFolderKeepsModesAndClearsAbandonedFiles(t *testing.T) {
	a := inFolder(t)
	put(t, a, "report.md", "old")
	check(t, os.Chmod(a.where("report.md"), 0o600))
	put(t, a, tempPrefix+"busy", "")
	put(t, a, tempPrefix+"killed", "")
	check(t, os.Chtimes(a.where(tempPrefix+"killed"), time.Time{}, time.Now().Add(-2*abandonedAfter)))

	put(t, a, "report.md", "new")
	files, err := fs.Glob(os.DirFS(a.out), "*")
	check(t, err)
	same(t, "files", []string{tempPrefix + "busy", "report.md"}, files)
	info, err := os.Stat(a.where("report.md"))
	check(t, err)
	same(t, "mode", fs.FileMode(0o600), info.Mode())
}

func TestStoreThroughADanglingLinkFails(t *testing.T) {
	a := inFolder(t)
	check(t, os.Symlink(filepath.Join(t.TempDir(), "unmounted"), a.out))
	if _, err := a.Store(t.Context(), night("mon", 1, "")); err == nil {
		t.Error("the result counts as stored")
	}
}

func TestCheckLeavesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, a *Archive) {
		check(t, a.Check(t.Context()))
		names, err := a.list(t.Context(), runsDir)
		check(t, err)
		same(t, "files", []string{}, names)
	})
}

func TestCheckNamesWhatIsRefused(t *testing.T) {
	for action, refused := range map[string]string{
		"write": "POST /upload/", "read": "GET /storage/v1/b/audits/o/", "list": "GET /storage/v1/b/audits/o?", "delete": "DELETE ",
	} {
		a := inBucket(t, "gs://audits", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasPrefix(r.Method+" "+r.RequestURI, refused) {
				http.Error(w, `{"error":{"code":403,"message":"not permitted"}}`, http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		})
		if got := fmt.Sprint(a.Check(t.Context())); !strings.HasPrefix(got, action+" gs://audits/runs/") || !strings.Contains(got, "not permitted") {
			t.Errorf("refusing %s: got %q", action, got)
		}
	}
}

func TestMissingBucketIsNotAnEmptyHistory(t *testing.T) {
	if _, err := inBucket(t, "gs://misspelt", nil).Baseline(t.Context(), MainScope, "mon"); !strings.Contains(fmt.Sprint(err), "bucket doesn't exist") {
		t.Errorf("got %v", err)
	}
}
