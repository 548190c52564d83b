package pin_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/pin"
)

var (
	values = map[string][]string{pin.FamilyLabel: {"n2", "n4"}, "pool": {"old", "new"}, "team": {"red", "blue"}, "cores": {"4", "32"}}
	labels = []string{pin.FamilyLabel, "pool", "team", "cores"}
	edit   = pin.Edit{
		Drop: labels[:2], Require: []pin.Condition{{Key: pin.FamilyLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{"n4"}}},
		Tolerations: []corev1.Toleration{{Key: "moved"}},
	}
)

func randomPin(random *rand.Rand) pin.Pin {
	p := pin.Pin{NodeSelector: map[string]string{}, Tolerations: []corev1.Toleration{{Key: "own"}, {Key: "moved"}}[:random.IntN(3)]}
	for _, label := range labels {
		if random.IntN(4) == 0 {
			p.NodeSelector[label] = values[label][random.IntN(2)]
		}
	}
	if random.IntN(4) > 0 {
		p.Required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1+random.IntN(3))}
		for i := range p.Required.NodeSelectorTerms {
			for range max(1-i, random.IntN(3)) {
				c := pin.Condition{Key: labels[random.IntN(4)], Operator: []corev1.NodeSelectorOperator{"In", "NotIn"}[random.IntN(2)]}
				if c.Values = values[c.Key][random.IntN(2):][:1]; c.Key == "cores" {
					c.Operator, c.Values = corev1.NodeSelectorOpGt, []string{"16"}
				}
				p.Required.NodeSelectorTerms[i].MatchExpressions = append(p.Required.NodeSelectorTerms[i].MatchExpressions, c)
			}
		}
	}
	return p
}

func everyNode() (nodes []*corev1.Node) {
	for bits := range 1 << len(labels) {
		node := pin.NodeOf("")
		for i, label := range labels {
			node.Labels[label] = values[label][bits>>i&1]
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func TestAnEditSelectsTheNewNodesAndCanBeUndone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		before := randomPin(random)
		after, others := edit.Apply(before), before.Only(func(label string) bool { return !edit.Owns(label) })
		for _, node := range everyNode() {
			onN4 := node.Labels[pin.FamilyLabel] == "n4"
			if after.Selects(node) != (onN4 && others.Selects(node)) || before.KeepOff([]string{"n4"}).Selects(node) != (!onN4 && before.Selects(node)) {
				t.Fatalf("%+v becomes %+v, which is wrong for %v", before, after, node.Labels)
			}
		}
		if back := edit.Rebase(after, before); !back.Equal(before) || !edit.Rebase(before, after).Equal(after) || !edit.Apply(after).Equal(after) {
			t.Fatalf("%+v comes back as %+v", before, back)
		}
	}
}

func TestRebaseKeepsWhatOthersChanged(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		goal, now := randomPin(random), randomPin(random)
		now.Tolerations = append(slices.Clip(now.Tolerations), corev1.Toleration{Key: "later"})
		got := edit.Rebase(now, goal)
		leaves := func(label string) bool { return !edit.Owns(label) }
		for _, node := range everyNode() {
			if got.Only(leaves).Selects(node) != now.Only(leaves).Selects(node) || got.Only(edit.Owns).Selects(node) != goal.Only(edit.Owns).Selects(node) {
				t.Fatalf("%+v on %+v gives %+v, which is wrong for %v", now, goal, got, node.Labels)
			}
		}
		if !got.Tolerates(corev1.Taint{Key: "later"}) || !edit.Rebase(got, goal).Equal(got) {
			t.Fatalf("%+v on %+v gives %+v, which lacks a toleration or is not final", now, goal, got)
		}
	}
}
