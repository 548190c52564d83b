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
)

var sweep = flag.String("sweep", "", "fail every call of a move in turn; K/N runs the Kth of N slices")

// A StatefulSet of two moves one replica at a time. One of one stops as a whole, as every other kind does.
var (
	twoInTurn = story{name: "replicas", build: database(2, pinned), pods: 2}
	allAtOnce = story{name: "whole", build: database(1, unpinned, deletesAllClaims), pods: 1}
)

// inSlice returns the test for whether a number belongs to the slice that was asked for.
func inSlice(t *testing.T) func(n uint32) bool {
	if *sweep == "" {
		t.Skip("it runs with -sweep")
	}
	var slice, of uint32
	_, err := fmt.Sscanf(*sweep, "%d/%d", &slice, &of)
	check(t, err)
	return func(n uint32) bool { return n%of == slice-1 }
}

var generated = regexp.MustCompile(`-[0-9a-f]{6,}`)

// name is the same for a call in every move of one kind, and in each round of a wait.
func (m *mover) name(c toolCall) string {
	line := strings.Join(slices.DeleteFunc(slices.Clone(c.args), func(word string) bool { return strings.HasPrefix(word, "--") }), " ")
	for claim, disk := range m.old {
		line = strings.ReplaceAll(line, disk.Name, claim)
	}
	line, _, _ = strings.Cut(line, " persistentvolume/")
	return generated.ReplaceAllString(line, "") + " at " + c.place
}

// failOnce runs a command until choose fails a call, which must be its last. It reports whether there was one.
func (m *mover) failOnce(verb string, choose hook) bool {
	m.t.Helper()
	failed := ""
	said, err := m.try(func(c toolCall) fault {
		if failed != "" {
			m.t.Errorf("%s went on to %s, after it had failed %s", verb, m.name(c), failed)
			return noFault
		}
		how := choose(c)
		if how != noFault {
			failed = fmt.Sprint(how, " ", m.name(c))
			m.failed = append(m.failed, failed)
		}
		return how
	}, verb, "--yes")
	if (err == nil) != (failed == "") {
		m.t.Fatalf("%s ended with %v, and the failed call was %q:\n%s", verb, err, failed, said)
	}
	return failed != ""
}

// TestTheRunbookResumesAfterEachCall fails each call that has not failed yet, and runs the command again.
// It is done when the commands get through in a new namespace without a call that is new.
func TestTheRunbookResumesAfterEachCall(t *testing.T) {
	mine := inSlice(t)
	for _, verb := range []string{"move", "rollback", "finish"} {
		for _, kind := range []story{twoInTurn, allAtOnce} {
			t.Run(verb+"-"+kind.name, func(t *testing.T) { resumeAfterEachCall(t, kind, verb, mine) })
		}
	}
}

func resumeAfterEachCall(t *testing.T, kind story, verb string, mine func(uint32) bool) {
	var tried sync.Map
	var count atomic.Int32
	var done atomic.Bool
	kind.unneeded = done.Load
	kind.play = func(m *mover) {
		if verb != "move" {
			m.do("move")
			m.wantMoved()
			m.countAnew()
		}
		runs := 0
		for m.failOnce(verb, func(c toolCall) fault {
			for _, how := range []fault{failBefore, failAfter} {
				key := string(how) + m.name(c)
				// A call that only reads has no effect to come after.
				if _, known := tried.LoadOrStore(key, true); !known && mine(crc32.ChecksumIEEE([]byte(key))) && (how == failBefore || c.changes()) {
					return how
				}
			}
			return noFault
		}) {
			runs++
		}
		map[string]func(){"move": m.wantMoved, "rollback": m.wantBack, "finish": m.wantNothingLeft}[verb]()
		m.wantAvailable(m.pods-1, m.pods)
		count.Add(int32(runs))
		done.CompareAndSwap(false, runs == 0)
	}
	stories := slices.Repeat([]story{kind}, 24)
	for i := range stories {
		stories[i].name = fmt.Sprint("try-", i)
	}
	playStories(t, 2, stories)
	if t.Logf("it resumed after %d failed calls", count.Load()); !done.Load() {
		t.Error("the last try still met new calls")
	}
}

// rollBackAfter fails the move's nth change, counted from 1, and rolls back. It reports whether the move has that many.
// A read that fails leaves all as the change before it did.
func (m *mover) rollBackAfter(n int, how fault) bool {
	var changes []string
	failed := m.failOnce("move", func(c toolCall) fault {
		if name := m.name(c); c.changes() && !slices.Contains(changes, name) {
			if changes = append(changes, name); len(changes) == n {
				return how
			}
		}
		return noFault
	})
	m.rollBack()
	m.wantAvailable(m.pods-1, 2*m.pods)
	return failed
}

func TestTheRunbookRollsBackAfterEachChange(t *testing.T) {
	const most = 60
	mine := inSlice(t)
	for _, kind := range []story{twoInTurn, allAtOnce} {
		t.Run(kind.name, func(t *testing.T) {
			var stories []story
			var count atomic.Int32
			var done atomic.Bool
			for i := range 2 * most {
				n, how := i/2+1, []fault{failBefore, failAfter}[i%2]
				kind.name, kind.unneeded = fmt.Sprint(how, "-", n), done.Load
				kind.play = func(m *mover) {
					if m.rollBackAfter(n, how) {
						count.Add(1)
					} else {
						done.Store(true)
					}
				}
				if mine(uint32(i)) {
					stories = append(stories, kind)
				}
			}
			playStories(t, 4, stories)
			if t.Logf("it rolled back after %d failed calls", count.Load()); !done.Load() {
				t.Errorf("a move makes more than %d changes", most)
			}
		})
	}
}

// betweenTwo breaks a move off at the two moments when the StatefulSet, or a claim, does not exist. Then it goes on, or back.
func betweenTwo(verb string) func(*mover) {
	return func(m *mover) {
		m.breakOff("move", failAfter, "delete StatefulSet/app")
		m.breakOff("move", failAfter, "patch PersistentVolumeClaim/", `"finalizers":null`)
		if verb == "rollback" {
			m.rollBack()
		} else {
			m.do("move")
			m.wantMoved()
		}
		m.wantAvailable(1, 2)
	}
}
