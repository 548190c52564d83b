// Package diskerror reads the errors that the disk driver and Compute Engine give.
package diskerror

import (
	"regexp"
	"strings"
)

// Refusal is Compute Engine's word that a disk and a machine do not go together. Either name may be missing.
type Refusal struct {
	DiskType, MachineType string
	// Regional is set when the fault lies in the disk being regional.
	Regional bool
}

const (
	diskName    = `(?P<disk>(?:pd|hyperdisk)-[a-z0-9-]+)`
	machineName = `(?P<machine>[a-z][a-z0-9]*(?:-[a-z0-9]+)+)`
)

// Brackets with more items than these are left out: they may be about other features.
var refusals = []*regexp.Regexp{
	regexp.MustCompile(diskName + ` disk type cannot be used by ` + machineName + ` machine type`),
	regexp.MustCompile(`\[` + diskName + `(?:, ?` + machineName + `)?\] features are not compatible`),
	regexp.MustCompile(`\[` + machineName + `, ?` + diskName + `\] features are not compatible`),
	regexp.MustCompile(diskName + `\W* is not a compatible disk type with the machine type \W*` + machineName),
	regexp.MustCompile(`(?P<regional>regional disks) (?:is|are) not supported for ` + machineName + ` machine type`),
	regexp.MustCompile(`cannot attach (?P<regional>repd) to an optimized vm`),
}

var (
	notAMachine = regexp.MustCompile(`^(?:pd|hyperdisk|nvidia|local)-`)
	limitError  = regexp.MustCompile(`(?i)disks count should be less than or equal to|maximum_persistent_disks|LIMIT_EXCEEDED\).*disk`)
	unmounted   = regexp.MustCompile(`unmounted volumes=\[([^\]]*)\]`)
	eventVolume = regexp.MustCompile(`for volume "([^"]+)"`)
)

// ParseRefusal finds a refusal in an attach error. Errors about limits or one disk's history are none.
func ParseRefusal(message string) (Refusal, bool) {
	message = strings.ToLower(message)
	for _, wording := range refusals {
		match := wording.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if i := wording.SubexpIndex(name); i >= 0 {
				return strings.Clone(match[i])
			}
			return ""
		}
		if refusal := (Refusal{group("disk"), group("machine"), group("regional") != ""}); !notAMachine.MatchString(refusal.MachineType) {
			return refusal, true
		}
	}
	return Refusal{}, false
}

// AboutLimit reports whether an attach failed because the machine has no slot left.
func AboutLimit(message string) bool { return limitError.MatchString(message) }

// VolumeIn returns the volume that an attach event names, or "".
func VolumeIn(message string) string {
	if match := eventVolume.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}

// Unmounted returns the volumes that a kubelet's timeout lists, as the pod names them.
func Unmounted(message string) []string {
	if match := unmounted.FindStringSubmatch(message); match != nil {
		return strings.Fields(match[1])
	}
	return nil
}

// IsRetryNotice reports whether a message is only the driver's notice that it waits before it tries again.
func IsRetryNotice(message string) bool { return strings.Contains(message, "backoff condition") }

// Clip shortens an error to what a report can quote. The cause comes last, so it keeps the end.
func Clip(message string) string {
	const most = 400
	if runes := []rune(message); len(runes) > most {
		return "…" + string(runes[len(runes)-most:])
	}
	return message
}
