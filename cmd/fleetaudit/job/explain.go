package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Explain prints the list of checks, one check's doc, or what the table says of a disk type, a machine type or both.
func Explain(cfg *config.Config, env Env, args []string) error {
	auditor, err := newAuditor(cfg)
	if err != nil {
		return err
	}
	var text string
	switch len(args) {
	case 0:
		for _, check := range audit.Checks() {
			text += fmt.Sprintf("%-28s%s\n", check.ID, check.Title)
		}
	case 1:
		if check, err := audit.Describe(args[0]); err == nil {
			text = describe(check)
		} else if text, err = auditor.ExplainType(args[0]); err != nil {
			return &UsageError{err}
		}
	default:
		text = auditor.Explain(args[0], args[1])
	}
	_, err = fmt.Fprint(env.Stdout, text)
	return err
}

// describe returns a check's doc with what it reads and the permissions for that.
func describe(check audit.Description) string {
	var permissions []string
	for _, source := range slices.Concat([]inventory.Source{inventory.Clusters}, check.Required, check.Optional) {
		permissions = append(permissions, gcp.Permissions(source)...)
	}
	slices.Sort(permissions)
	list := func(sources []inventory.Source) string {
		if len(sources) == 0 {
			return "nothing but the cluster list"
		}
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(sources), "[]"), " ", ", ")
	}
	text := fmt.Sprintf("%s\n\n%s\n\n- Severity: %s\n- Group: %s\n- Needs: %s\n",
		check.ID, check.Doc, check.Severity, check.Group, list(check.Required))
	if len(check.Optional) > 0 {
		text += "- Also reads: " + list(check.Optional) + "\n"
	}
	return text + "- Permissions: " + strings.Join(slices.Compact(permissions), ", ") + "\n"
}
