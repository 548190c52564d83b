package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"
)

func TestTasksFromBeginToEnd(t *testing.T) {
	onEach(t, func(t *testing.T, a *Archive) {
		ctx, run := t.Context(), "Mon/1"
		at := time.Date(2026, 12, 1, 2, 0, 0, 0, time.UTC)
		first, later := Tasks{run, 3, at, "fleet", "live"}, Tasks{"a-later", 2, at.Add(time.Minute), "fleet", "live"}
		for _, call := range [][2]Tasks{{first, first}, {later, later}, {{run, 3, at.Add(time.Hour), "fleet", "live"}, first}} {
			begun, err := a.BeginTasks(ctx, call[0])
			check(t, err)
			same(t, "begun", call[1], begun)
		}
		both, err := a.Unmerged(ctx)
		check(t, err)
		same(t, "unmerged", []Tasks{first, later}, both)

		for _, part := range []struct {
			index   int
			final   bool
			content string
		}{{0, false, "cut"}, {0, true, "whole"}, {0, true, "again"}, {0, false, "late"}, {12, false, "cut"}, {12, false, "further"}} {
			check(t, a.PutPart(ctx, run, part.index, part.final, text(part.content)))
		}
		parts, err := a.Parts(ctx, run)
		check(t, err)
		same(t, "parts", map[int]bool{0: true, 12: false}, parts)
		for index, want := range map[int]string{0: "whole", 12: "further"} {
			var got string
			check(t, a.ReadPart(ctx, run, index, into(&got)))
			same(t, "part", want, got)
		}
		if err := a.ReadPart(ctx, run, 1, drain); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading a missing part: %v", err)
		}

		for _, index := range []int{2, 0, 2} {
			mine, err := a.Claim(ctx, run, index)
			check(t, err)
			same(t, fmt.Sprint("claim of task ", index), index == 2, mine)
		}

		check(t, a.EndTasks(ctx, run))
		check(t, a.EndTasks(ctx, run))
		left, err := a.Unmerged(ctx)
		check(t, err)
		same(t, "unmerged at the end", both[1:], left)
		parts, err = a.Parts(ctx, run)
		check(t, err)
		same(t, "parts at the end", map[int]bool{}, parts)
	})
}

func TestDamagedPartIsAnErrorEvenIfReadStopsEarly(t *testing.T) {
	a := inFolder(t)
	check(t, a.PutPart(t.Context(), "mon", 0, true, text("whole")))
	name := partFile("mon", 0, finalSuffix)
	put(t, a, name, strings.TrimRight(get(t, a, name), "\x00"))
	if err := a.ReadPart(t.Context(), "mon", 0, func(io.Reader) error { return nil }); err == nil {
		t.Error("a cut part passed")
	}
}

func TestUnreadableMarkerHidesNoOther(t *testing.T) {
	a := inFolder(t)
	put(t, a, markerFile("mon"), `{"schema_version":2,"run_id":"mon"}`)
	put(t, a, markerFile("tue"), `{"schema_version":1,"run_id":"tue","count":4}`)
	runs, err := a.Unmerged(t.Context())
	if !errors.Is(err, errNewer) {
		t.Errorf("got %v, want a newer format", err)
	}
	same(t, "unmerged", []Tasks{{RunID: "tue", Count: 4}}, runs)
}

func TestSentMarks(t *testing.T) {
	onEach(t, func(t *testing.T, a *Archive) {
		check(t, a.MarkSent(t.Context(), "mon", "ops@example.com"))
		check(t, a.MarkSent(t.Context(), "mon", "ops@example.com"))
		for i, mail := range [][2]string{{"mon", "ops@example.com"}, {"mon", "ops.example@com"}, {"tue", "ops@example.com"}} {
			sent, err := a.Sent(t.Context(), mail[0], mail[1])
			check(t, err)
			same(t, fmt.Sprint(mail), i == 0, sent)
		}
	})
}
