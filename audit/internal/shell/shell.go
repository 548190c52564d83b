// Package shell writes kubectl, gcloud and fleetaudit commands for people to run. It runs none.
package shell

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Commands writes those for one cluster, with every argument quoted.
type Commands struct {
	key inventory.ClusterKey
	// context names the cluster to kubectl, and scope to fleetaudit, so that a command cannot hit another one.
	context, scope string
}

// For takes the kubeconfig context that the cluster was read through, if any.
func For(key inventory.ClusterKey, context string) Commands {
	switch {
	case context != "":
		flag := "--context " + shellescape.Quote(context)
		return Commands{key, flag, flag}
	case key.Project == "" || key.Location == "":
		flag := "--context " + unset("context")
		return Commands{key, flag, flag}
	}
	return Commands{
		key: key, context: "--context " + shellescape.Quote(ContextOf(key, "")),
		scope: "--cluster " + shellescape.Quote(key.String()),
	}
}

// ContextOf returns the context that a cluster was read through, else the one that gcloud gives it, else "".
func ContextOf(key inventory.ClusterKey, context string) string {
	return cmp.Or(context, key.Context())
}

// unset stands for a flag's value that the input does not give. The shell stops there until the reader sets the variable.
func unset(flag string) string {
	return `"${` + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) + `:?}"`
}

// Name returns a name for a place in a command where it could be taken for a flag.
// No object has a name that starts with a dash, but an annotation or a reference to one may.
func Name(name string) string {
	if strings.HasPrefix(name, "-") {
		return "INVALID_NAME"
	}
	return name
}

// Fleetaudit returns one of our own commands, for this cluster alone.
func (s Commands) Fleetaudit(command string, args ...string) string {
	return strings.TrimSpace("fleetaudit " + command + " " + s.scope + " " + shellescape.QuoteCommand(args))
}

// Kubectl returns a kubectl command.
func (s Commands) Kubectl(namespace string, args ...string) string {
	if namespace != "" {
		args = append([]string{"-n", namespace}, args...)
	}
	return "kubectl " + s.context + " " + shellescape.QuoteCommand(args)
}

// Replace returns the command that deletes objects for their controller to make again. It does not wait for them
// to go: kubectl can wait for ever on a name that a StatefulSet has given to a new object.
func (s Commands) Replace(namespace, kind string, names ...string) string {
	args := []string{"delete", kind}
	for _, name := range names {
		args = append(args, Name(name))
	}
	return s.Kubectl(namespace, append(args, "--ignore-not-found", "--wait=false")...)
}

// Patch returns the command that applies a JSON merge patch.
func (s Commands) Patch(namespace, kind, name string, patch []byte) string {
	return s.Kubectl(namespace, "patch", Name(strings.ToLower(kind)), Name(name), "--type", "merge", "-p", string(patch))
}

// Create returns the command that creates an object.
func (s Commands) Create(object any) string {
	return "printf %s " + shellescape.Quote(string(JSON(object))) + " | " + s.Kubectl("", "create", "-f", "-")
}

// NodePools returns a gcloud command about one of the cluster's pools.
func (s Commands) NodePools(verb, pool string, args ...string) string {
	place := []string{"--cluster=" + s.key.Name, "--location=" + s.key.Location, "--project=" + s.key.Project}
	return Gcloud(slices.Concat([]string{"container", "node-pools", verb, Name(pool)}, place, args)...)
}

// Taint returns the command that gives a pool a taint. gcloud replaces all of a pool's taints, so it repeats the others.
func (s Commands) Taint(pool string, present []corev1.Taint, taint corev1.Taint) string {
	var all []string
	for _, t := range append(slices.DeleteFunc(slices.Clone(present), func(t corev1.Taint) bool { return t.MatchTaint(&taint) }), taint) {
		all = append(all, fmt.Sprintf("%s=%s:%s", t.Key, t.Value, t.Effect))
	}
	return s.NodePools("update", pool, "--node-taints="+strings.Join(all, ","))
}

// placeFlags say what a gcloud command acts on, so they never fall back on gcloud's defaults.
var placeFlags = []string{"project", "location", "cluster", "zone", "region", "source-disk-zone", "source-disk-region"}

// Gcloud returns a gcloud command. Other flags without a value are left out.
func Gcloud(args ...string) string {
	command := []string{"gcloud"}
	for _, arg := range args {
		flag, value, isFlag := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		switch {
		case !isFlag || value != "" || !strings.HasPrefix(arg, "--"):
			command = append(command, shellescape.Quote(arg))
		case slices.Contains(placeFlags, flag):
			command = append(command, arg+unset(flag))
		}
	}
	return strings.Join(command, " ")
}

// Compute returns a gcloud command about a zonal or regional resource, such as "disks describe".
func Compute(command string, ref inventory.Ref, args ...string) string {
	resource := []string{Name(ref.Name), "--" + scope(ref) + "=" + ref.Location, "--project=" + ref.Project}
	return Gcloud(slices.Concat([]string{"compute"}, strings.Fields(command), resource, args)...)
}

// Snapshot returns the command that takes a snapshot of a disk, under the disk's own key.
func Snapshot(name string, disk inventory.Ref, kmsKey string) string {
	args := []string{
		"compute", "snapshots", "create", Name(name), "--source-disk=" + disk.Name,
		"--source-disk-" + scope(disk) + "=" + disk.Location, "--project=" + disk.Project, "--kms-key=" + kmsKey,
	}
	if kmsKey != "" {
		return Gcloud(append([]string{"beta"}, args...)...) // Only there does the command take a key.
	}
	return Gcloud(args...)
}

func scope(ref inventory.Ref) string {
	if ref.Regional {
		return "region"
	}
	return "zone"
}

// Suffixed returns a name with an ending, within Compute Engine's 63 characters.
func Suffixed(name, suffix string) string {
	// The end of a generated name is what makes it unique, so a long one loses its middle.
	if over := len(name) + len(suffix) + 1 - 63; over > 0 && over+4 < len(name) {
		name = name[:4] + name[4+over:]
	}
	return name + "-" + suffix
}

// JQ returns the command that runs a jq filter.
func JQ(filter string) string { return "jq " + shellescape.Quote(filter) }

// Step puts a comment line above a command. The comment must be our own words, never a user's.
func Step(comment, command string) string { return "# " + comment + "\n" + command }

// JSON encodes one of our own plain values.
func JSON(value any) []byte {
	data, _ := json.Marshal(value) // Plain structs and strings cannot fail to encode.
	return data
}
