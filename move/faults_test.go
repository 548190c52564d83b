package move_test

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/move"
)

var seeds = flag.Int("seeds", 0, "run so many seeds with a second actor, and both verbs from each of the script's states")

var shapes = map[string]func(*world){
	"replicas":          statefulSet("app", 2),
	"unpinned replicas": statefulSet("app", 2, unpinned, onDelete, withLog),
	"one replica":       statefulSet("app", 1, unpinned, deletesClaims),
	"deployment":        deployment,
}

var (
	errBroken = errors.New("the test broke this action")
	varies    = regexp.MustCompile(`"(uid|resourceVersion|fleetaudit.dev/move|fleetaudit.dev/kept-since)":"[^"]*"`)
)

// failEach fails one more action of a verb in each run, first before and then after it takes effect, until the verb gets through.
// It calls broken after each action that took effect, and returns how many failed.
func (w *world) failEach(verb move.Verb, broken func()) (count int) {
	tried, last := map[string]bool{}, ""
	defer func() { w.around = nil }()
	for ; ; count++ {
		failed, saves, changed := false, 0, false
		w.around = func(action move.Action, take func() error) error {
			name := action.String()
			write, _ := action.(move.Write)
			if write.Kind.Resource == "configmaps" {
				saves++
				name = fmt.Sprint(name, saves, " after ", last)
			} else if !write.DryRun {
				name += varies.ReplaceAllString(string(write.Body), "")
			}
			if failed || !tried["before "+name] {
				tried["before "+name], failed = tried["before "+name] || !failed, true
				return errBroken
			}
			err := take()
			if write.DryRun || err != nil {
				return err
			} else if write.Kind.Resource != "configmaps" {
				last, saves = name, 0
			}
			if !tried["after "+name] {
				tried["after "+name], failed, changed = true, true, true
				return errBroken
			}
			return nil
		}
		_, err := w.run(move.Options{Verb: verb})
		if failed != errors.Is(err, errBroken) || !failed && err != nil && !strings.Contains(err.Error(), "Nothing has moved yet") {
			w.t.Fatalf("%s ended with %v\n%s", verb, err, w.said)
		} else if !failed {
			return count
		} else if changed {
			broken()
		}
	}
}

func TestEveryActionOfEveryVerbMayFail(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, func(w *world) {
				before, all := w.set(), w.fewest
				turnRound := func(verb move.Verb) func() {
					return func() {
						w.wantLatestNamed()
						other := w.copy()
						other.do(verb)
						other.wantDone(verb)
					}
				}
				count := w.failEach(move.Move, turnRound(move.Rollback))
				w.wantDone(move.Move)
				moved := w.copy()
				count += w.failEach(move.Rollback, turnRound(move.Move))
				w.wantDone(move.Rollback)
				if before != nil {
					if diff := cmp.Diff(before.Spec, w.set().Spec); diff != "" {
						t.Errorf("after the rollback the StatefulSet differs: %s", diff)
					}
				}
				for _, end := range []*world{moved, w} {
					count += end.failEach(move.Finish, end.wantLatestNamed)
					end.wantDone(move.Finish)
				}
				if t.Logf("%d actions failed", count); count < 80 || w.fewest < all-1 {
					t.Errorf("%d actions failed, and at times only %d pods were ready", count, w.fewest)
				}
			}, shape)
		})
	}
}

// TestAMoveThatTheScriptBeganIsFinishedOrRolledBack starts from what the first release's bash script left before each of its changes,
// on real controllers, in a move, a rollback, a second move and a finish.
func TestAMoveThatTheScriptBeganIsFinishedOrRolledBack(t *testing.T) {
	for _, story := range []string{"replicas", "whole", "deployment"} {
		t.Run(story, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				file, err := os.Open("testdata/5ce18b2/" + story + ".jsonl.gz")
				check(t, err)
				defer file.Close()
				lines, err := gzip.NewReader(file)
				check(t, err)
				recorded, states := newWorld(t, story), 0
				for decoder := json.NewDecoder(bufio.NewReader(lines)); decoder.More(); states++ {
					var line struct {
						Verb    move.Verb
						Changes map[string]json.RawMessage
					}
					check(t, decoder.Decode(&line))
					recorded.load(line.Changes)
					for i, verb := range []move.Verb{move.Move, move.Rollback} {
						if *seeds > 0 || states%2 == i {
							recorded.copy().takeOver(line.Verb, verb)
						}
					}
				}
				if states < 50 {
					t.Errorf("the recording has %d states", states)
				}
			})
		})
	}
}

func (w *world) load(changes map[string]json.RawMessage) {
	for name, data := range changes {
		kind, name, _ := strings.Cut(name, "/")
		resource, gone := strings.Replace(strings.ToLower(kind)+"s", "classs", "classes", 1), string(data) == "null"
		switch kind {
		case "Disk":
			loadThing(w, w.disks, name, data)
		case "Snapshot":
			loadThing(w, w.snapshots, name, data)
		case "Writes":
		default:
			for k := range w.objects {
				if k.resource == resource && k.name == name {
					delete(w.objects, k)
				}
			}
			if !gone {
				object := decode(resource, data)
				w.objects[key{resource, object.GetNamespace(), name}] = object
			}
		}
	}
	var writes map[string]int
	if changes["Writes/all"] != nil {
		check(w.t, json.Unmarshal(changes["Writes/all"], &writes))
	}
	for name, write := range writes {
		if kind, name, _ := strings.Cut(name, "/"); kind == "Disk" {
			w.disks[name] = stored[compute.Disk]{w.disks[name].api, write}
		} else {
			w.snapshots[name] = stored[compute.Snapshot]{w.snapshots[name].api, write}
		}
	}
	for _, pv := range all[*corev1.PersistentVolume](w, volumes) {
		claim := pv.Spec.ClaimRef.Name
		w.written[claim] = max(w.written[claim], w.disks[pv.Name].write)
		w.writes = max(w.writes, w.written[claim])
	}
}

func loadThing[T any](w *world, things map[string]stored[T], name string, data []byte) {
	thing := stored[T]{write: things[name].write}
	check(w.t, json.Unmarshal(data, &thing.api))
	if things[name] = thing; string(data) == "null" {
		delete(things, name)
	}
}

func (w *world) takeOver(begun, verb move.Verb) {
	if begun == move.Rollback {
		for claim := range w.written {
			fmt.Fprintf(w.said, "This loses, for %s: the script has said so.\n", claim)
		}
	}
	w.print()
	if w.wantLatestNamed(); begun != move.Finish {
		w.do(verb)
		w.wantDone(verb)
	}
	w.settle()
	if len(all[move.Object](w, "configmaps")) > 0 {
		w.do(move.Finish)
	}
	w.wantClean()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
