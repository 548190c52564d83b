// Package terraform reads a plan, as terraform show -json prints it, into a change.
package terraform

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const (
	poolType    = "google_container_node_pool"
	clusterType = "google_container_cluster"
	// unnamed stands for a name that is unknown until apply.
	unnamed = "known-after-apply"
)

// Read adds the plan in a file, or on standard input, to the change. Every error is a fault of the input.
func Read(into *change.Edits, path string, stdin io.Reader) error {
	from, name := stdin, "standard input"
	if path != result.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		from, name = file, path
	}
	p, err := parse(from)
	if err == nil {
		err = newReader(into, path, p).read()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

type reader struct {
	edits *change.Edits
	file  string
	plan  *plan
	// resources holds the managed ones, in the plan's order.
	resources []*resource
	// These are by address, without instance keys.
	modules   map[string]*module
	configs   map[string]*tfjson.ConfigResource
	instances map[string][]*resource
	pendingAt map[[2]string]bool

	pendingInputs map[string]bool
	// made holds the clusters that are created or replaced, and gone those that are only deleted.
	made []*resource
	gone []inventory.ClusterKey
	// Removals are applied first, since another resource may take a name over.
	removals, parts []*change.Edit
	// secret and public hold the strings that were read with the mark of a sensitive value, and the names without it.
	secret, public map[string]bool
	placeholders   int
}

// resource is one instance's change.
type resource struct {
	*reader
	*tfjson.ResourceChange
	config        *tfjson.ConfigResource
	before, after value
	// key is set for a cluster.
	key inventory.ClusterKey
	err error
}

func newReader(into *change.Edits, file string, p *plan) *reader {
	r := &reader{
		edits: into, file: file, plan: p, modules: map[string]*module{}, configs: map[string]*tfjson.ConfigResource{},
		instances: map[string][]*resource{}, pendingAt: map[[2]string]bool{}, secret: map[string]bool{}, public: map[string]bool{},
	}
	r.addModule(&module{ConfigModule: p.Config.RootModule})
	for _, c := range p.Changes {
		if c.DeposedKey != "" { // It is what an earlier replacement left behind.
			continue
		}
		if res := r.add(c); c.Mode != tfjson.DataResourceMode {
			r.resources = append(r.resources, res)
		}
	}
	r.addData(p.Prior.Values.RootModule)
	r.pendingInputs = r.findPendingInputs()
	return r
}

func (r *reader) add(c *tfjson.ResourceChange) *resource {
	address := withoutKeys(c.Address)
	res := &resource{reader: r, ResourceChange: c, config: cmp.Or(r.configs[address], &tfjson.ConfigResource{})}
	res.before = value{of: res, path: "before", data: c.Change.Before, sensitive: c.Change.BeforeSensitive}
	res.after = value{
		of: res, path: "after", data: c.Change.After, unknown: c.Change.AfterUnknown, sensitive: c.Change.AfterSensitive,
		block: res.config.Expressions, hidden: r.configs[address] == nil,
	}
	r.instances[address] = append(r.instances[address], res)
	return res
}

// addData adds the data sources that were looked up while planning, which only the prior state holds.
func (r *reader) addData(m *tfjson.StateModule) {
	if m == nil {
		return
	}
	for _, data := range m.Resources {
		if data != nil && data.Mode == tfjson.DataResourceMode {
			r.add(&tfjson.ResourceChange{
				Address: data.Address, ModuleAddress: m.Address, Mode: data.Mode, Type: data.Type,
				Change: &tfjson.Change{After: data.AttributeValues},
			})
		}
	}
	for _, child := range m.ChildModules {
		r.addData(child)
	}
}

// readerFor returns what reads a type, or nil if it has no bearing on the checks.
func readerFor(resourceType string) func(*resource) {
	switch resourceType {
	case poolType:
		return (*resource).readPool
	case clusterType:
		return (*resource).readCluster
	case "google_project":
		return (*resource).readProject
	case diskType, regionDiskType:
		return (*resource).readDisk
	case "helm_release":
		return (*resource).readRelease
	case "kubernetes_storage_class", "kubernetes_storage_class_v1":
		return func(res *resource) { res.readObject(storageClass) }
	case "kubernetes_manifest":
		return func(res *resource) { res.readObject(manifestOf) }
	case "kubernetes_annotations":
		return (*resource).readAnnotations
	case "kubectl_manifest":
		return func(res *resource) { res.readObject(yamlBody) }
	}
	if typedKinds[strings.TrimSuffix(resourceType, "_v1")] != "" {
		return (*resource).readTyped
	}
	return nil
}

func (r *reader) read() error {
	// A cluster's own settings come before its pools, which may override them.
	clusters := slices.DeleteFunc(slices.Clone(r.resources), func(res *resource) bool { return res.Type != clusterType })
	others := slices.DeleteFunc(slices.Clone(r.resources), func(res *resource) bool { return res.Type == clusterType })
	var err error
	for _, res := range slices.Concat(clusters, others) {
		parts := len(r.removals) + len(r.parts)
		if res.read(); res.err != nil {
			err = fmt.Errorf("%s: %w", res.Address, res.err)
			break
		}
		if parts == len(r.removals)+len(r.parts) {
			r.edits.Skipped++
		}
	}
	for _, deferred := range r.plan.Deferred {
		if deferred != nil && deferred.ResourceChange != nil && readerFor(deferred.ResourceChange.Type) != nil {
			res := &resource{reader: r, ResourceChange: deferred.ResourceChange}
			res.unjudged(res.ref(), inventory.ClusterKey{}, "Terraform deferred it to a later plan", "Check that plan too.")
		}
	}
	r.edits.Parts = slices.Concat(r.edits.Parts, r.removals, r.parts)
	for text, secret := range r.secret {
		if secret && text != "" && !r.public[text] {
			r.edits.Secrets = append(r.edits.Secrets, text)
		}
	}
	return err
}

var knownActions = []tfjson.Action{
	tfjson.ActionNoop, tfjson.ActionRead, tfjson.ActionCreate, tfjson.ActionUpdate, tfjson.ActionDelete, tfjson.ActionForget,
}

func (res *resource) read() {
	switch read := readerFor(res.Type); {
	case read == nil:
	case slices.ContainsFunc(res.Change.Actions, func(action tfjson.Action) bool { return !slices.Contains(knownActions, action) }):
		res.unjudged(res.ref(), inventory.ClusterKey{}, "its action is not one that fleetaudit knows", "Upgrade fleetaudit.")
	case res.writes() && res.Change.After == nil:
		res.after.fail("is missing")
	case (res.does(tfjson.ActionUpdate) || res.does(tfjson.ActionDelete)) && res.Change.Before == nil:
		res.before.fail("is missing")
	case res.writes() || res.does(tfjson.ActionDelete):
		read(res)
	}
}

func (res *resource) does(action tfjson.Action) bool {
	return slices.Contains(res.Change.Actions, action)
}

func (res *resource) writes() bool {
	return res.does(tfjson.ActionCreate) || res.does(tfjson.ActionUpdate)
}

// destroys reports whether what exists today goes.
func (res *resource) destroys() bool {
	if !res.does(tfjson.ActionDelete) {
		return false
	}
	policy := res.before.get("deletion_policy").text()
	if policy == "PREVENT" {
		res.notice("Its deletion_policy is PREVENT, so it stays, and the apply will fail.")
	}
	return policy != "PREVENT" && policy != "ABANDON"
}

// ref names a resource whose name in the cluster is not known.
func (res *resource) ref() change.Ref { return change.Ref{Kind: res.Type, Name: res.Name} }

func (res *resource) origin() result.Origin {
	return result.Origin{File: res.file, Address: res.Address}
}

func (res *resource) notice(text string) {
	res.edits.Notices = append(res.edits.Notices, res.Address+": "+text)
}

func (res *resource) edit(ref change.Ref, cluster inventory.ClusterKey, action change.Action) {
	part := &change.Edit{Origin: res.origin(), Ref: ref, Cluster: cluster, Action: action}
	switch action.(type) {
	case change.Delete, change.Uninstall:
		res.removals = append(res.removals, part)
	default:
		res.parts = append(res.parts, part)
	}
}

func (res *resource) unjudged(ref change.Ref, cluster inventory.ClusterKey, reason, remedy string) {
	res.edit(ref, cluster, change.Unknown{Reason: reason, Remedy: remedy})
}

// await makes a part no pass for the attributes that are unknown until apply. It reports whether there are any.
func (res *resource) await(ref change.Ref, cluster inventory.ClusterKey, attributes []string) bool {
	if len(attributes) == 0 {
		return false
	}
	attributes = slices.Compact(slices.Sorted(slices.Values(attributes)))
	res.unjudged(ref, cluster, "unknown until apply: "+strings.Join(attributes, ", "),
		"Give it a value that is known when planning, or apply what it depends on first, with -target.")
	return true
}

// nameOr returns a name, or one that nothing else has if it is unknown until apply.
func (r *reader) nameOr(name, prefix string) string {
	if name != "" {
		return name
	}
	if r.placeholders++; r.placeholders > 1 {
		return fmt.Sprint(prefix, unnamed, "-", r.placeholders)
	}
	return prefix + unnamed
}
