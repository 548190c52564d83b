package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
)

// checkPageBlock returns the code block of docs/check.md that starts with this text.
func checkPageBlock(t *testing.T, start string) string {
	t.Helper()
	page, err := os.ReadFile(root + "/docs/check.md")
	check(t, err)
	block := regexp.MustCompile("(?s)```\\w+\n(" + start + ".*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("docs/check.md has no block that starts with %s", start)
	}
	return string(block[1])
}

func TestCheckPageGivesTheLeastPermissions(t *testing.T) {
	auditor, err := audit.New(audit.Options{})
	check(t, err)
	var want []string
	for _, source := range auditor.ForGate().Sources() {
		want = append(want, gcp.Permissions(source)...)
	}
	// The page leaves those of folders and routes to docs/access.md, and nothing is read a second time.
	notNeeded := regexp.MustCompile(`^gkehub|^resourcemanager.*list$|connect$|instances.get$`)
	want = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(want, notNeeded.MatchString))))
	if got := strings.Fields(checkPageBlock(t, `compute\.`)); !slices.Equal(got, want) {
		t.Errorf("docs/check.md should list: %s", strings.Join(want, " "))
	}
}
