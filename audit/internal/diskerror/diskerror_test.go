package diskerror

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var wordings = map[string]Refusal{
	"googleapi: Error 400: pd-ssd disk type cannot be used by n4d-standard-4 machine type., badRequest": {DiskType: "pd-ssd", MachineType: "n4d-standard-4"},
	"[pd-balanced, c4-standard-16] features are not compatible for creating instance.":                  {DiskType: "pd-balanced", MachineType: "c4-standard-16"},
	"[c4-standard-16, pd-balanced] features are not compatible for creating instance.":                  {DiskType: "pd-balanced", MachineType: "c4-standard-16"},
	"[pd-standard] features are not compatible for creating instance.":                                  {DiskType: "pd-standard"},
	"'pd-standard' is not a compatible disk type with the machine type c3-standard-4, please review":    {DiskType: "pd-standard", MachineType: "c3-standard-4"},
	"Regional disks is not supported for c3-standard-4 machine type":                                    {MachineType: "c3-standard-4", Regional: true},
	"Error 400: Cannot attach RePD to an optimized VM":                                                  {Regional: true},
	"[pd-standard, pd-ssd] features are not compatible for creating instance.":                          {},
	"[pd-ssd, nvidia-tesla-t4] features are not compatible for creating instance.":                      {},
	"[pd-standard, pd-ssd, n4-standard-16] features are not compatible for creating instance.":          {},
	"Maximum hyperdisk-balanced disks count should be less than or equal to [16], Requested : [17]":     {},
	`ControllerPublish not permitted on node "n" due to backoff condition`:                              {},
}

func TestParseRefusal(t *testing.T) {
	for message, want := range wordings {
		if got, ok := ParseRefusal(message); got != want || ok != (want != Refusal{}) {
			t.Errorf("ParseRefusal(%q) = %+v, %t, want %+v", message, got, ok, want)
		}
	}
}

func FuzzParseRefusal(f *testing.F) {
	for message := range wordings {
		f.Add(message)
	}
	f.Add("Quota 'SSD_TOTAL_GB' exceeded. Limit: 100.0. Provisioned IOPS cannot be smaller than 99999999999999999999")
	f.Fuzz(func(t *testing.T, message string) {
		got, ok := ParseRefusal(message)
		lower := strings.ToLower(message)
		if ok != (got != Refusal{}) || !strings.Contains(lower, got.DiskType) || !strings.Contains(lower, got.MachineType) {
			t.Errorf("ParseRefusal(%q) = %+v, %t", message, got, ok)
		}
		if metric, limit, _ := Quota(message); !strings.Contains(message, metric) || limit < 0 || LeastIOPS(message) < 0 {
			t.Errorf("Quota(%q) = %q, %d, and LeastIOPS %d", message, metric, limit, LeastIOPS(message))
		}
		if length := utf8.RuneCountInString(Clip(message)); length > 401 {
			t.Errorf("Clip left %d characters", length)
		}
	})
}
