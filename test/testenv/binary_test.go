//go:build integration

package testenv

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBinaryIsTheCommand(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), Binary(t), "--help").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "fleetaudit") {
		t.Errorf("--help ended with %v and printed:\n%s", err, output)
	}
}
