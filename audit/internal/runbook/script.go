package runbook

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

//go:embed runbook.sh
var body string

// script holds the variables that runbook.sh works from.
type script struct {
	context, namespace, series string
	// subject is NAMESPACE/Kind/name. The script marks the volumes with it, and finds its record by it.
	subject string
	// source names where the manifests live. Owner is the operator's resource, and pause the command that pauses it.
	source, owner, pause string

	workloads []string
	volumes   []volume
	// staying gives the volume of each claim that does not move.
	staying map[string]string
	// templates is by StatefulSet, and then by claim template.
	templates       map[string]map[string]template
	classes         []*storagev1.StorageClass
	pin             pin
	avoid, scalesUp sides
}

type volume struct {
	Claim    string   `json:"claim"`
	Volume   string   `json:"volume"`
	Project  string   `json:"project"`
	Scope    string   `json:"scope"`
	Location string   `json:"location"`
	Zones    []string `json:"zones"`
	Disk     string   `json:"disk"`
	ID       string   `json:"id"`
	From     disk     `json:"from"`
	To       disk     `json:"to"`
	Slower   bool     `json:"slower,omitempty"`
}

type disk struct {
	Type       string `json:"type"`
	GiB        int64  `json:"gib"`
	IOPS       int64  `json:"iops,omitempty"`
	Throughput int64  `json:"throughput,omitempty"`
	AccessMode string `json:"access_mode,omitempty"`
	Class      string `json:"class,omitempty"`
}

type template struct {
	Class    string `json:"class"`
	LeastGiB int64  `json:"least_gib"`
}

// pin is an edit, not a result, since the workload may be pinned between printing and running.
type pin struct {
	Drop        []string                         `json:"drop"`
	Require     []corev1.NodeSelectorRequirement `json:"require"`
	Tolerations []corev1.Toleration              `json:"tolerations"`
}

type sides struct {
	Old []string `json:"old"`
	New []string `json:"new"`
}

const header = `#!/usr/bin/env bash
# shellcheck disable=SC2016
#
# Moves a workload's volumes to disks that its new machines attach. Printed by fleetaudit runbook; run it with your own rights.
#
#   bash FILE status     says what is done, what is next and what is in the way
#   bash FILE move       does the steps that are left
#   bash FILE rollback   goes back to the old disks
#   bash FILE finish     deletes the old disks and the snapshots
#
# The last three ask first, unless --yes follows. After an error or a kill, run the same command again, from anywhere.
`

func (s *script) String() string {
	var out strings.Builder
	set := func(comment, name, value string) {
		if comment != "" {
			fmt.Fprintf(&out, "\n# %s\n", comment)
		}
		fmt.Fprintf(&out, "%s='%s'\n", name, strings.ReplaceAll(value, "'", `'"'"'`))
	}
	out.WriteString(header)
	if s.pause != "" {
		fmt.Fprintf(&out, "#\n# Pause the operator's resource first. At the end the script prints the patch that changes it to match and lets it go on.\n")
		fmt.Fprintf(&out, "#   %s\n", strings.ReplaceAll(s.pause, "\n", " "))
	}
	set("The kubeconfig context. Change it if yours has another name.", "CONTEXT", s.context)
	set("", "NAMESPACE", s.namespace)
	set("", "SUBJECT", s.subject)
	set("", "SERIES", s.series)
	set("", "RECORD", fmt.Sprintf("move-%.8x", sha256.Sum256([]byte(s.subject))))
	set("What stops while its disks are copied, the operator's resource above it, and where its manifests live.", "WORKLOADS", compact(list(s.workloads)))
	set("", "OWNER", s.owner)
	set("", "SOURCE", s.source)
	set("Each claim that moves: its volume and disk today, and its new disk.", "VOLUMES", lines(s.volumes))
	set("The workloads' other claims, and the volumes on which they need no move.", "STAYING", compact(s.staying))
	set("The new class of each claim template, and the classes. One with parameters is created.", "TEMPLATES", compact(s.templates))
	set("", "CLASSES", lines(s.classes))
	set("How the pod spec changes: the node labels that it no longer selects by, what it requires instead, and what it comes to tolerate.",
		"PIN", compact(pin{list(s.pin.Drop), list(s.pin.Require), list(s.pin.Tolerations)}))
	set("The machine series that cannot attach the old disks, and the new ones.", "AVOID", compact(sides{list(s.avoid.Old), list(s.avoid.New)}))
	set("The zones where GKE adds a node for them when there is none.", "SCALES_UP", compact(sides{list(s.scalesUp.Old), list(s.scalesUp.New)}))
	return out.String() + "\n" + body
}

// list makes sure that JSON has [] and not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func compact(value any) string {
	data, _ := json.Marshal(value) // Plain structs and strings cannot fail to encode.
	return string(data)
}

// lines returns a JSON array with one item on each line.
func lines[T any](items []T) string {
	if len(items) == 0 {
		return "[]"
	}
	encoded := make([]string, len(items))
	for i, item := range items {
		encoded[i] = compact(item)
	}
	return "[\n  " + strings.Join(encoded, ",\n  ") + "\n]"
}
