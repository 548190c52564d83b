package result

import "fmt"

// Stdin is the name of standard input in an Origin.
const Stdin = "-"

// Origin says where a part of a change is declared: in a file, or at a Terraform address.
type Origin struct {
	// File is as the command line gave it, and Line is where the object's first key stands.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Template is the chart's file that helm template rendered the object from.
	Template string `json:"template,omitempty"`
	// Address is a Terraform resource's, or the flag that asked for the change.
	Address string `json:"address,omitempty"`
}

// Where words the origin. It is empty for the zero value.
func (o Origin) Where() string {
	if o.Address != "" || o.File == "" {
		return o.Address
	}
	where := fmt.Sprintf("%s:%d", o.File, o.Line)
	if o.File == Stdin {
		where = fmt.Sprintf("line %d of standard input", o.Line)
	}
	if o.Template != "" {
		where += " (" + o.Template + ")"
	}
	return where
}

// Change is what the check command concludes. The result's findings are then those that the change adds or makes worse.
type Change struct {
	Passed bool `json:"passed"`
	// FailOn is the least severity that fails the change.
	FailOn Severity `json:"fail_on"`
	// Parts counts the objects and pools that were tried, and Skipped the resources that have no bearing on the checks.
	Parts   int `json:"parts"`
	Skipped int `json:"skipped"`
	// Unknown holds what could not be judged, and Accepted the same where a suppression lets it pass.
	Unknown  []Unknown `json:"unknown"`
	Accepted []Unknown `json:"accepted,omitempty"`
}

// Unknown is something about a change that could not be judged. Its place is empty if it holds for every cluster.
type Unknown struct {
	Place
	Origin
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Workload  string `json:"workload,omitempty"`
	Reason    string `json:"reason"`
	Remedy    string `json:"remedy,omitempty"`
	// Accept is the setting in the config file that would let it pass.
	Accept      string       `json:"accept,omitempty"`
	Suppression *Suppression `json:"suppression,omitempty"`
}

// UnknownCheck is the name by which a suppression accepts an Unknown.
const UnknownCheck = "unknown"

// InCluster is a change's finding in one cluster.
type InCluster struct {
	Place
	NodePools []string `json:"node_pools,omitempty"`
	Endangers []string `json:"endangers,omitempty"`
}
