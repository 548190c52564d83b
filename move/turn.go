package move

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

const (
	beforeFlag = "--before-replica"
	afterFlag  = "--after-replica"
)

func (m *move) hooks() map[string]string {
	return map[string]string{beforeFlag: m.BeforeReplica, afterFlag: m.AfterReplica}
}

func (m *move) hookFlags() []string {
	return filter([]string{beforeFlag, afterFlag}, func(flag string) bool { return m.hooks()[flag] != "" })
}

// hookBlockers keeps a run from going on without a hook that the one before it had. The record holds no command: it is not trusted with one.
func (m *move) hookBlockers() (blockers moveplan.Blockers) {
	r := m.record
	if m.Verb == Status || (r.Phase == Moving || r.Phase == Moved) != m.forward {
		return nil
	}
	for _, flag := range r.Hooks {
		if m.hooks()[flag] == "" && (r.underWay() || r.Turn != nil && flag == afterFlag) {
			blockers.Addf("This %s was begun with %s. Give it again, or give %[2]s true to go on without it.", m.Verb, flag)
		}
	}
	return blockers
}

// hook is a rule that runs a hook for each of the pods, once in this run.
func (m *move) hook(flag string, pods ...*corev1.Pod) func() *Step {
	return each(pods, func(pod *corev1.Pod) *Step {
		key, w := flag+string(pod.UID), m.ownerOf(pod)
		if m.hooks()[flag] == "" || m.Done[key] || w == nil {
			return nil
		}
		return act(Hook{flag, m.hooks()[flag], m.namespace, w.Name, pod.Name}).once(key).saying("Running %s for %s.", flag, pod.Name)
	})
}

// gate holds back the downtime of some ready pods until nothing is in the way, and then begins their turn.
func (m *move) gate(replica string, volumes []*volume, pods []*corev1.Pod, rules ...func() *Step) *Step {
	key := "turn " + replica
	if replica != "" && len(pods) > 0 {
		key += string(pods[0].UID)
	}
	if turn := m.record.Turn; turn != nil && turn.Pod == replica && (m.Done[key] || len(pods) == 0) {
		return nil
	}
	step := first(slices.Concat([]func() *Step{together(volumes, (*volume).firstSnapshot)}, rules, []func() *Step{
		m.checkAgreed(false), func() *Step { return stop(m.downtimeBlockers(volumes)) }, m.try(key, volumes), m.hook(beforeFlag, pods...),
	})...)
	if step == nil {
		m.record.Turn = &turn{Pod: replica, Since: m.now}
		step = cmp.Or(m.save(), &Step{}).once(key)
	}
	step.Replica = replica
	step.Safe = !slices.ContainsFunc(volumes, (*volume).held) && (replica != "" || !slices.ContainsFunc(m.workloads, (*workload).isOverridden))
	return step
}

// awaitReturn waits for a replica, or with "" for all pods, and ends their turn.
func (m *move) awaitReturn(replica string) *Step {
	pods := filter(m.serving(), func(pod *corev1.Pod) bool { return replica == "" || pod.Name == replica })
	turn := m.record.Turn
	if replica == "" {
		if step := each(m.workloads, (*workload).awaitAll)(); step != nil {
			step.Safe = turn == nil
			return cmp.Or(stop(m.claimBlockers(nil)), step)
		}
	}
	if turn == nil {
		return nil
	}
	if !turn.Back && len(pods) > 0 {
		back := &Downtime{For: m.now.Sub(turn.Since)}
		for _, pod := range pods {
			back.Pods = append(back.Pods, pod.Name)
		}
		turn.Back = true
		step := m.save().saying("%s", back)
		step.Back = back
		return step
	}
	if step := m.hook(afterFlag, pods...)(); step != nil {
		return step
	}
	m.record.Turn = nil
	return m.save()
}

// Downtime is how long some pods were not ready.
type Downtime struct {
	Pods []string
	For  time.Duration
}

func (d Downtime) String() string {
	subject := "Pod " + d.Pods[0] + " was"
	if len(d.Pods) > 1 {
		subject = "Pods " + strings.Join(d.Pods, ", ") + " were"
	}
	return fmt.Sprintf("%s down for %s.", subject, d.For.Round(100*time.Millisecond))
}
