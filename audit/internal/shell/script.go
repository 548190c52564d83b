package shell

import (
	"regexp"
	"strings"
)

var notInFileName = regexp.MustCompile(`[^a-z0-9.]+`)

// SaveAndRun returns the commands that save the script that a command prints, and run it with a verb.
func SaveAndRun(command, name, verb string) []string {
	file := strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(name), "-"), "-") + ".sh"
	return []string{command + " > " + file, "bash " + file + " " + verb}
}
