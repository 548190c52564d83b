//go:build integration

package proof

import (
	"flag"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fleetaudit/fleetaudit/move"
)

var (
	sweep       = flag.String("sweep", "", "fail every call of a move in turn; K/N runs the Kth of N slices. Without it, a sample runs")
	longestWait = flag.Duration("longest-wait", patience, "the mover's timeout")
)

// A StatefulSet of two moves one replica at a time. One of one stops as a whole, as every other kind does.
var (
	twoInTurn = story{name: "replicas", build: database(2, pinned), pods: 2}
	allAtOnce = story{name: "whole", build: database(1, unpinned, deletesAllClaims), pods: 1}
)

// mine reports whether a number belongs to the slice that was asked for.
func mine(n int) bool {
	slice, of := 3, 16
	_, _ = fmt.Sscanf(*sweep, "%d/%d", &slice, &of) // Without the flag, the sample stays.
	return n%of == slice-1
}

func inSlice(stories []story) (own []story) {
	for i, each := range stories {
		if mine(i) {
			own = append(own, each)
		}
	}
	return own
}

var (
	generated  = regexp.MustCompile(`-[0-9a-f]{6,}|\?.*`)
	fieldNames = regexp.MustCompile(`"[\w./-]+":(null)?`)
)

// namer returns what names the calls of one run. A name is the same in every move of one kind, and in each round of a wait.
func (m *mover) namer() func(apiCall) string {
	last := ""
	return func(c apiCall) string {
		name := c.method + " " + strings.ReplaceAll(c.url, "/namespaces/"+m.namespace, "")
		if !c.changes() {
			name += fmt.Sprint(" ", c.has("dryRun"))
		}
		for claim, disk := range m.old {
			if name = strings.ReplaceAll(name, disk.Name, claim); c.has("POST", disk.Name) {
				name = "for " + claim + fmt.Sprint(" ", c.has("-first"), " ") + name
			}
		}
		switch name = generated.ReplaceAllString(name, ""); {
		case !c.changes():
		case c.has("/configmaps"):
			name += " after " + last
		case c.method == "PATCH":
			name += " " + strings.Join(fieldNames.FindAllString(c.body, -1), "")
			fallthrough
		default:
			last = name
		}
		return name
	}
}

// failOnce runs a verb until choose fails a call. All later calls fail too, as after a kill. It reports whether there was one.
func (m *mover) failOnce(verb move.Verb, choose hook) bool {
	m.t.Helper()
	var failed fault
	said, err := m.try(func(c apiCall) fault {
		if failed == failOperation {
			return noFault // The mover must stop by itself.
		} else if failed != noFault {
			return failBefore
		}
		if failed = choose(c); failed != noFault {
			m.failed = append(m.failed, fmt.Sprintf("%s %s %s %.200s", failed, c.method, c.url, c.body))
		}
		return failed
	}, verb)
	// The last reads are only for the last words, and a rate limit can hide how an operation ended.
	if err != nil && failed == noFault {
		m.t.Fatalf("%s ended with %v, and no call was failed:\n%s", verb, err, said)
	}
	return err != nil
}

// TestTheRunbookResumesAfterEachCall fails each call that has not failed yet, and runs the verb again.
// It is done when the verb gets through in a new namespace without a call that is new.
func TestTheRunbookResumesAfterEachCall(t *testing.T) {
	var stories []story
	var count atomic.Int32
	tries, kinds := 16, []story{twoInTurn, allAtOnce}
	if *sweep == "" {
		tries = 1
	}
	var tried sync.Map
	var done [2]atomic.Bool
	for i := range tries * len(kinds) {
		kind := kinds[i%2]
		shape := kind.name
		kind.name, kind.unneeded = fmt.Sprint(kind.name, "-", i/2), done[i%2].Load
		kind.play = func(m *mover) {
			failures := 0
			for _, verb := range []move.Verb{move.Move, move.Rollback, move.Move, move.Finish} {
				for m.failOnce(verb, m.eachCallOnce(&tried, shape+string(verb))) {
					failures++
				}
				map[move.Verb]func(){move.Move: m.wantMoved, move.Rollback: m.wantBack, move.Finish: m.wantNothingLeft}[verb]()
				m.wantAvailable(m.pods-1, m.pods)
				m.countAnew()
			}
			if count.Add(int32(failures)); i/2 == tries-1 && *sweep != "" && failures > 0 {
				m.t.Errorf("the last try still met new calls: %q", m.failed)
			}
			done[i%2].CompareAndSwap(false, failures == 0)
		}
		stories = append(stories, kind)
	}
	playStories(t, 4, stories)
	if t.Logf("it resumed after %d failed calls", count.Load()); count.Load() == 0 {
		t.Error("no call failed")
	}
}

func (m *mover) eachCallOnce(tried *sync.Map, scope string) hook {
	nameOf := m.namer()
	return func(c apiCall) fault {
		faults, name := []fault{failBefore}, nameOf(c)
		if c.changes() && c.has("/compute/") {
			faults = append(faults, failOperation)
		}
		// A call that only reads has no effect to come after.
		if c.changes() {
			faults = append(faults, failAfter)
		}
		for _, how := range faults {
			key := scope + string(how) + name
			if _, known := tried.LoadOrStore(key, true); !known && mine(int(crc32.ChecksumIEEE([]byte(key)))) {
				return how
			}
		}
		return noFault
	}
}

// TestTheRunbookRollsBackAfterEachChange breaks a move off after its nth change. One that fails before it takes effect
// leaves all as the change before it did.
func TestTheRunbookRollsBackAfterEachChange(t *testing.T) {
	var stories []story
	var count atomic.Int32
	for shape, most := range map[*story]int{&twoInTurn: 80, &allAtOnce: 48} {
		var done atomic.Bool
		for n := range most {
			kind := *shape
			kind.name, kind.unneeded = fmt.Sprint(kind.name, "-", n+1), done.Load
			kind.play = func(m *mover) {
				if m.rollBackAfter(n + 1) {
					count.Add(1)
				} else {
					done.Store(true)
				}
			}
			if mine(n) {
				stories = append(stories, kind)
			}
		}
		t.Cleanup(func() {
			if *sweep == "1/1" && !done.Load() {
				t.Errorf("a move makes more than %d changes", most)
			}
		})
	}
	playStories(t, 8, stories)
	t.Logf("it rolled back after %d failed calls", count.Load())
}

func (m *mover) rollBackAfter(n int) bool {
	var changes []string
	nameOf := m.namer()
	failed := m.failOnce(move.Move, func(c apiCall) fault {
		if name := nameOf(c); c.changes() && !slices.Contains(changes, name) {
			if changes = append(changes, name); len(changes) == n {
				return failAfter
			}
		}
		return noFault
	})
	m.rollBack()
	m.wantAvailable(m.pods-1, 2*m.pods)
	return failed
}

// betweenTwo breaks a move off at the two moments when the StatefulSet, or a claim, does not exist. Then it goes on, or back.
func betweenTwo(verb move.Verb) func(*mover) {
	return func(m *mover) {
		m.breakOff(move.Move, failAfter, "PATCH", "/statefulsets/", `"finalizers":null`)
		m.breakOff(move.Move, failAfter, "PATCH", "/persistentvolumeclaims/", `"finalizers":null`)
		if verb == move.Rollback {
			m.rollBack()
		} else {
			m.do(move.Move)
			m.wantMoved()
		}
		m.wantAvailable(1, 2)
	}
}
