package move_test

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/move"
)

// This file is a person who reads what the mover prints, and does that.

// leadOn runs a verb, and follows the advice until that gets through. It returns the verb that did.
func (a *actor) leadOn(verb move.Verb) move.Verb {
	a.t.Helper()
	options := move.Options{Verb: verb}
	for range 8 {
		a.settle()
		a.wantLatestNamed()
		said, err := a.run(options)
		for _, claim := range named(said, `Leaving claim (\S+)`) {
			a.accept(claim)
		}
		if err == nil {
			return options.Verb
		}
		a.followForClaims(said, &options)
		a.follow(said, &options)
	}
	a.t.Fatalf("no verb leads on:\n%s", a.said)
	return ""
}

// named returns the first group of each match.
func named(said, pattern string) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(said, -1) {
		names = append(names, match[1])
	}
	return names
}

// accept settles for the data that a claim has now.
func (a *actor) accept(claim string) {
	delete(a.written, claim)
	if disk, ok := a.disks[a.diskOf(claim)]; ok {
		a.written[claim] = disk.write
	}
}

// followForClaims picks at random where there is a choice.
func (a *actor) followForClaims(said string, options *move.Options) {
	for _, claim := range named(said, `move --restore ([^. ]+)`) {
		if a.random.IntN(3) > 0 {
			options.Restore = append(options.Restore, claim)
		} else {
			options.Leave = append(options.Leave, claim)
		}
	}
	options.Leave = slices.DeleteFunc(options.Leave, func(claim string) bool { return strings.Contains(said, "without --leave "+claim) })
	options.Leave = append(options.Leave, named(said, `or add --leave ([^. ]+)`)...)
	for _, claim := range named(said, `is deleting claim ([^.]+)`) {
		if a.random.IntN(2) == 0 {
			a.deletePodsWith(claim)
		} else {
			options.Restore = append(options.Restore, a.namespace+"/"+claim)
		}
	}
	for _, claim := range named(said, `waits for claim (\S+), which does not exist`) {
		a.add(claims, &corev1.PersistentVolumeClaim{ObjectMeta: a.meta(claim), Spec: claimSpec()})
		a.accept(claim)
	}
	// A claim that was deleted between two moves is no concern of the next.
	for _, claim := range named(said, `Claim (\S+) is on volume \S+, and the runbook was printed for`) {
		if a.deleted[claim] {
			a.accept(claim)
		}
	}
}

func (a *actor) follow(said string, options *move.Options) {
	says := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(said) }
	if says("is scaled to zero") {
		a.scale(1)
	}
	if says("Print (it|the runbook) again") {
		a.print()
	}
	options.RollOut = options.RollOut || says("--roll-out")
	switch {
	case options.Verb == move.Finish && says("Run status for the ways on"):
		a.leadOn(move.Move)
	case says("or run rollback"):
		options.Verb = move.Rollback
	case says("has no old disk to go back to|or run move"):
		options.Verb = move.Move
	}
}
