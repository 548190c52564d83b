package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestOnlyARepeatableFlagMayBeGivenTwice(t *testing.T) {
	for flag, refused := range map[string]bool{"--after-replica": true, "--context": true, "--parallel": true, "--only": false} {
		a := &app{settings: pflag.NewFlagSet("settings", pflag.ContinueOnError)}
		err := a.command().ParseFlags([]string{flag, "1", flag, "2"})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "given twice") {
			t.Errorf("%s twice: error = %v", flag, err)
		}
	}
}
