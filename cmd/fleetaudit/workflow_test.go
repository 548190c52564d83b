//go:build integration

package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheWorkflowPassesActionlint(t *testing.T) {
	lint := exec.CommandContext(t.Context(), "actionlint", "-")
	lint.Dir, lint.Stdin = t.TempDir(), strings.NewReader(checkPageBlock(t, "name: fleetaudit"))
	if output, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
