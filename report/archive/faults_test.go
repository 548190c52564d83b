package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
)

var errFull = errors.New("no space left on device")

// fullDisk fails the writes that full picks, once their content has gone out.
type fullDisk struct {
	store
	full func(name string) bool
}

func (d fullDisk) write(ctx context.Context, name string, mode writeMode, fill func(io.Writer) error) error {
	if !d.full(name) {
		return d.store.write(ctx, name, mode, fill)
	}
	return d.store.write(ctx, name, mode, func(w io.Writer) error { return errors.Join(fill(w), errFull) })
}

func onFullDisk(a *Archive, full func(name string) bool) *Archive {
	return &Archive{out: a.out, store: fullDisk{a.store, full}}
}

// attempt does what a task of Tuesday's run does, and gives up at the first error.
func attempt(ctx context.Context, a *Archive) error {
	var r *result.Result
	for _, step := range []func() error{
		func() error { _, err := a.BeginTasks(ctx, Tasks{RunID: "tue", Count: 1}); return err },
		func() error { return a.PutPart(ctx, "tue", 0, true, text("part")) },
		func() error {
			if mine, err := a.Claim(ctx, "tue", 0); !mine {
				return errors.Join(errors.New("not claimed"), err)
			}
			return a.ReadPart(ctx, "tue", 0, drain)
		},
		func() (err error) { r, err = a.Baseline(ctx, MainScope, "tue"); return err },
		func() (err error) { _, err = a.Store(ctx, night("tue", 2, r.Run.ID)); return err },
		func() (err error) { r, err = a.Load(ctx, "tue"); return err },
		func() error { return a.Publish(ctx, report.Of(r)) },
		func() error { return a.EndTasks(ctx, "tue") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// retryCompletes checks that result.json is whole after a failed attempt, and that the next one ends the run.
func retryCompletes(t *testing.T, a *Archive) {
	t.Helper()
	mon, tue := asJSON(t, night("mon", 1, "")), asJSON(t, night("tue", 2, "mon"))
	if got := get(t, a, latestFile); got != mon && got != tue {
		t.Fatalf("result.json is neither run's:\n%s", got)
	}
	check(t, attempt(t.Context(), a))
	same(t, "result.json", tue, get(t, a, latestFile))
	for _, dir := range []string{tasksDir, partsDir("tue"), "unreadable/"} {
		left, err := a.list(t.Context(), dir)
		check(t, err)
		same(t, dir, []string{}, left)
	}
}

func TestDiskFillsAtEachWrite(t *testing.T) {
	for n := 1; ; n++ {
		a, writes := inFolder(t), 0
		deliver(t, a, night("mon", 1, ""))
		err := attempt(t.Context(), onFullDisk(a, func(string) bool { writes++; return writes >= n }))
		if writes < n {
			check(t, err)
			return
		}
		if !errors.Is(err, errFull) {
			t.Fatalf("write %d: got %v, want the cause", n, err)
		}
		retryCompletes(t, a)
	}
}

func TestEachRequestFails(t *testing.T) {
	for name, fault := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"503": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"lost reply": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_ = conn.Close()
			}
		},
	} {
		for _, forGood := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, for good %t", name, forGood), func(t *testing.T) {
				for n, reached := int64(1), true; reached; n++ {
					var armed atomic.Bool
					var requests atomic.Int64
					a := inBucket(t, "gs://audits", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
						if armed.Load() {
							if i := requests.Add(1); i == n || forGood && i > n {
								fault(w, r, next)
								return
							}
						}
						next.ServeHTTP(w, r)
					})
					deliver(t, a, night("mon", 1, ""))
					armed.Store(true)
					err := attempt(t.Context(), a)
					armed.Store(false)
					reached = requests.Load() >= n
					if (err != nil) != (forGood && reached) {
						t.Fatalf("request %d: got %v", n, err)
					}
					retryCompletes(t, a)
				}
			})
		}
	}
}

func TestPublishGoesOnAfterAFailureAndEndsWithTheResult(t *testing.T) {
	a := inFolder(t)
	var order []string
	err := onFullDisk(a, func(name string) bool {
		order = append(order, name)
		return name == "report.md"
	}).Publish(t.Context(), report.Of(night("mon", 1, "")))
	if !errors.Is(err, errFull) || !strings.Contains(err.Error(), "report.md") {
		t.Errorf("got %v, want the file and the cause", err)
	}
	same(t, "writes", []string{"report.md", "report.html", latestFile}, order)
	same(t, "baseline", "mon", baselineID(t, a, "tue"))
}

func TestResultThatCannotBeKeptStays(t *testing.T) {
	a := inFolder(t)
	put(t, a, latestFile, "{")
	err := onFullDisk(a, func(name string) bool { return strings.HasPrefix(name, "unreadable/") }).Publish(t.Context(), report.Of(night("mon", 1, "")))
	if !errors.Is(err, errFull) {
		t.Errorf("got %v, want the cause", err)
	}
	same(t, "result.json", "{", get(t, a, latestFile))
}
