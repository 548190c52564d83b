package config

import (
	"errors"

	"github.com/spf13/pflag"
)

const configFlag = "config"

// keyFlags lists the flags that set a key. The back-quoted word names the value in --help.
var keyFlags = []struct{ name, key, usage string }{
	{"project", "projects", "audit the project with this `ID` (repeatable)"},
	{"folder", "folders", "audit every project under the folder with this `NUMBER` (repeatable)"},
	{"organization", "organizations", "audit every project in the organization with this `NUMBER` (repeatable)"},
	{"cluster", "clusters", "audit only the cluster with this `NAME` or PROJECT/LOCATION/NAME (repeatable)"},
	{"namespace", "namespaces", "audit only the namespace with this `NAME` (repeatable)"},
	{"snapshot", "snapshot", "read the files in `DIR` in place of the APIs"},
	{"kubeconfig", "kubeconfig", "audit one cluster through the kubeconfig `FILE`, with no Google credentials"},
	{"context", "context", "use the kubeconfig context with this `NAME`"},
	{"impersonate-service-account", "impersonate_service_account", "act as the service account with this `EMAIL`"},
	{"disable", "checks.disable", "switch off a `CHECK` or a group of checks (repeatable)"},
	{"target", "target.to", "also report how far the fleet has moved to this `SERIES` or machine type"},
	{"performance", "target.performance", "give new disks this `SPEED`: measured, match or baseline"},
	{"waves", "target.waves", "order the clusters by a cluster or project label, as `LABEL=FIRST,SECOND`"},
	{"owner", "target.owner", "name each move's team by this namespace, cluster or project `LABEL`"},
	{"format", "format", "`FORMAT` of standard output: text, markdown or json; for check also sarif, and for plan csv"},
	{"log-format", "log_format", "`FORMAT` of the logs: auto, text or json"},
	{"out", "out", "keep reports and past runs in `DIR`, a folder or gs://BUCKET/PREFIX"},
	{"bigquery", "bigquery.dataset", "load the result into `PROJECT.DATASET`"},
	{"run-id", "run_id", "name the run; the same `ID` means the same run"},
	{"fail-on", "fail_on", "exit with status 3 from this `SEVERITY` up, or on \"incomplete\" (repeatable)"},
}

// AddFlags adds the flags that Load reads.
func AddFlags(flags *pflag.FlagSet) {
	flags.String(configFlag, "", "read settings from `FILE` (YAML, JSON or TOML)")
	for _, flag := range keyFlags {
		if isList(flag.key) {
			flags.StringSlice(flag.name, nil, flag.usage)
		} else {
			flags.String(flag.name, defaults[flag.key], flag.usage)
		}
	}
}

// RefuseRepeats makes a second use of any flag that takes one value an error. It would replace the first in silence.
func RefuseRepeats(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable && flag.NoOptDefVal == "" {
			flag.Value = once{flag.Value, flag}
		}
	})
}

type once struct {
	pflag.Value
	flag *pflag.Flag
}

func (o once) Set(text string) error {
	if o.flag.Changed {
		return errors.New("it takes one value, and was given twice")
	}
	return o.Value.Set(text)
}
