package terraform

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// certainty is whether an expression's inputs are known when the plan is made.
type certainty int

const (
	settled certainty = iota
	// untraced is for what passes through a local value or a dynamic block, which a plan does not describe.
	untraced
	pending
)

// module is a module's configuration, which all its instances share.
type module struct {
	*tfjson.ConfigModule
	// prefix is as "module.gke.", and empty for the root.
	prefix string
	parent *module
	call   *tfjson.ModuleCall
}

var instanceKey = regexp.MustCompile(`\[("(\\.|[^"\\])*"|\d+)\]`)

func withoutKeys(address string) string { return instanceKey.ReplaceAllString(address, "") }

func prefixOf(moduleAddress string) string {
	return strings.TrimPrefix(withoutKeys(moduleAddress)+".", ".")
}

func (r *reader) addModule(m *module) {
	m.ConfigModule = cmp.Or(m.ConfigModule, &tfjson.ConfigModule{})
	r.modules[m.prefix] = m
	for _, config := range m.Resources {
		if config != nil {
			r.configs[m.prefix+config.Address] = config
		}
	}
	for name, call := range m.ModuleCalls {
		if call != nil {
			r.addModule(&module{ConfigModule: call.Module, prefix: m.prefix + "module." + name + ".", parent: m, call: call})
		}
	}
}

// findPendingInputs returns the resources with an unknown value that the plan's changes depend on.
func (r *reader) findPendingInputs() map[string]bool {
	inputs := map[string]bool{}
	if r.plan.Relevant == nil { // Terraform lists them from 1.2 on.
		for _, c := range r.plan.Changes {
			if c.Type != poolType && c.Type != clusterType && marked(c.Change.AfterUnknown) {
				inputs[withoutKeys(c.Address)] = true
			}
		}
	}
	for _, input := range r.plan.Relevant {
		var attribute string
		if len(input.Attribute) > 0 {
			_ = json.Unmarshal(input.Attribute[0], &attribute) // Without a name, the whole resource counts.
		}
		if address := withoutKeys(input.Resource); r.isPending(address, attribute) {
			inputs[address] = true
		}
	}
	return inputs
}

// mayAwaitInput leaves out the resource itself, which a module's outputs refer to, but which cannot be its own input.
func (res *resource) mayAwaitInput() bool {
	return len(res.pendingInputs) > 1 || len(res.pendingInputs) == 1 && !res.pendingInputs[withoutKeys(res.Address)]
}

// isPending reports whether an attribute, or with none any attribute, is unknown in an instance of a resource.
func (r *reader) isPending(address, attribute string) bool {
	key := [2]string{address, attribute}
	if _, asked := r.pendingAt[key]; !asked {
		r.pendingAt[key] = slices.ContainsFunc(r.instances[address], func(instance *resource) bool {
			marks := instance.Change.AfterUnknown
			return marked(marks) && (attribute == "" || marked(below(marks, attribute)))
		})
	}
	return r.pendingAt[key]
}

// inputs is what an expression depends on, through variables and outputs.
type inputs struct {
	*reader
	certainty
	clusters []*resource
	seen     map[string]bool
}

func (res *resource) trace(e *tfjson.Expression) *inputs {
	in := &inputs{reader: res.reader, seen: map[string]bool{}}
	in.follow(e, res.modules[prefixOf(res.ModuleAddress)], res.config.ForEachExpression)
	return in
}

func (in *inputs) raise(to certainty) { in.certainty = max(in.certainty, to) }

// follow adds an expression of a module, in which each stands for forEach.
func (in *inputs) follow(e *tfjson.Expression, m *module, forEach *tfjson.Expression) {
	references := expression(e).References
	for i, reference := range references {
		// A reference is followed by each of its prefixes, which say less.
		if i > 0 && (strings.HasPrefix(references[i-1], reference+".") || strings.HasPrefix(references[i-1], reference+"[")) {
			continue
		}
		steps := append(strings.Split(withoutKeys(reference), "."), "", "", "")
		switch {
		case m == nil:
			in.raise(untraced)
		case steps[0] == "each" && steps[1] != "key":
			in.follow(forEach, m, nil)
		case !in.seen[m.prefix+reference]:
			in.seen[m.prefix+reference] = true
			in.reference(steps, m)
		}
	}
}

func (in *inputs) reference(steps []string, m *module) {
	switch steps[0] {
	case "each", "count", "path", "terraform", "tofu":
	case "local":
		in.raise(untraced)
	case "var":
		if m.parent != nil {
			in.follow(m.call.Expressions[steps[1]], m.parent, m.call.ForEachExpression)
		} else if _, given := in.plan.Variables[steps[1]]; !given {
			in.raise(pending)
		}
	case "module":
		child := in.modules[m.prefix+"module."+steps[1]+"."]
		if child == nil {
			in.raise(pending)
			return
		}
		for name, output := range child.Outputs {
			if output != nil && (steps[2] == "" || steps[2] == name) {
				in.follow(output.Expression, child, nil)
			}
		}
	case "data":
		in.resource(m.prefix+strings.Join(steps[:3], "."), steps[3])
	default:
		in.resource(m.prefix+strings.Join(steps[:2], "."), steps[2])
	}
}

func (in *inputs) resource(address, attribute string) {
	if in.isPending(address, attribute) || in.instances[address] == nil && in.configs[address] == nil {
		in.raise(pending)
	}
	for _, instance := range in.instances[address] {
		if instance.Type == clusterType && instance.Change.After != nil && !slices.Contains(in.clusters, instance) {
			in.clusters = append(in.clusters, instance)
		}
	}
}

// clusterAmong returns the one cluster that a resource can mean, or nil. Instances are told apart by their module, then by their key.
func (res *resource) clusterAmong(clusters []*resource) *resource {
	for _, differs := range []func(*resource) bool{
		func(c *resource) bool { return c.ModuleAddress != res.ModuleAddress },
		func(c *resource) bool {
			return !strings.HasSuffix(res.Address, c.Address[strings.LastIndexByte(c.Address, '[')+1:])
		},
	} {
		if same := slices.DeleteFunc(slices.Clone(clusters), differs); len(same) > 0 {
			clusters = same
		}
	}
	if len(clusters) != 1 {
		return nil
	}
	return clusters[0]
}

// provider returns the configuration of the resource's provider.
func (res *resource) provider() *tfjson.ProviderConfig {
	return cmp.Or(res.plan.Config.ProviderConfigs[res.config.ProviderConfigKey], &tfjson.ProviderConfig{})
}

// providerSetting returns a setting that is a constant. One with references may be a template, so it has no value in a plan.
func (res *resource) providerSetting(name string) string {
	text, _ := expression(res.provider().Expressions[name]).ConstantValue.(string)
	return text
}
