package fix

import (
	"os/exec"
	"testing"
)

func TestAGuardPassesOnlyOnAnAnswerThatLacksTheName(t *testing.T) {
	for command, passes := range map[string]bool{
		"true": true, "echo 'disks/data-2;disks/old-data'": true,
		"echo disks/data": false, "echo 'disks/data;disks/logs;'": false, "false": false,
	} {
		if err := exec.CommandContext(t.Context(), "sh", "-c", lacks("list", command, "data")).Run(); (err == nil) != passes {
			t.Errorf("after %s, the guard gives %v", command, err)
		}
	}
}
