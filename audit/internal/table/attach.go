package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Disk is what decides whether a machine can attach a disk.
type Disk struct {
	Type     string `json:"type,omitempty"`
	Regional bool   `json:"regional,omitempty"`
	// Created is zero when it is not known.
	Created time.Time `json:"created,omitzero"`
}

// Persistent reports whether the disk is a Persistent Disk, not a Hyperdisk.
func (d Disk) Persistent() bool { return strings.HasPrefix(d.Type, "pd-") }

// String returns the type, and says so when a Persistent Disk is regional.
func (d Disk) String() string {
	if d.Regional && d.Persistent() {
		return "regional " + d.Type
	}
	return cmp.Or(d.Type, "disk")
}

// Verdict is an answer with its grounds.
type Verdict struct {
	Answer Answer
	// Reason is a clause such as "N4 takes only Hyperdisk".
	Reason string
	// Allowlist marks a No that Google lifts for some projects.
	Allowlist bool
	Sources   []string
	// Checked is the month in which the sources were read.
	Checked string
}

// Attach says whether the machine can attach the disk.
func (t *Table) Attach(disk Disk, m Machine) Verdict {
	disk.Type = strings.ToLower(strings.TrimSpace(disk.Type))
	name := strings.ToUpper(m.Series())
	names := t.rowNames(m)
	if len(names) == 0 {
		return Verdict{Answer: Unknown, Reason: "the table has no row for " + cmp.Or(name, "this machine")}
	}
	verdict := t.attachByRow(names[0], disk, m)
	for _, other := range names[1:] {
		if t.attachByRow(other, disk, m).Answer != verdict.Answer {
			return Verdict{Answer: Unknown, Reason: "it depends on the shape of " + name}
		}
	}
	return verdict
}

func (t *Table) attachByRow(rowName string, disk Disk, m Machine) Verdict {
	row := t.Series[rowName]
	series, shape, _ := strings.Cut(strings.Replace(rowName, withGPU, "-with GPUs", 1), "-")
	name := strings.TrimSpace(strings.ToUpper(series) + " " + shape)
	c, known := row.Disks[disk.Type]
	verdict := Verdict{Checked: row.Checked, Sources: t.links(c.Sources)}
	if c.configured {
		verdict.Checked = ""
	}
	say := func(answer Answer, format string, args ...any) Verdict {
		verdict.Answer, verdict.Reason = answer, name+" "+fmt.Sprintf(format, args...)
		return verdict
	}
	vcpus := t.Size(m).VCPUs
	regionalPD := disk.Regional && disk.Persistent()
	switch {
	case c.Allowlist:
		verdict.Allowlist = true
		return say(No, "takes %s only in projects where Google has enabled it", disk.Type)
	case c.Support == No && disk.Persistent() && row.hyperdiskOnly():
		return say(No, "takes only Hyperdisk")
	case c.Support == No:
		return say(No, "does not take %s", disk.Type)
	case regionalPD && cmp.Or(row.RegionalPD, No) == No:
		verdict.Sources = t.links([]string{"RPD"})
		return say(No, "takes no regional Persistent Disk")
	case !known || regionalPD && row.RegionalPD == Unknown:
		return say(Unknown, "has no entry for %s in the table", disk)
	case c.Support != Yes:
		return say(Unknown, "may or may not take %s: %s", disk.Type, cmp.Or(c.Note, "the table does not say"))
	case c.NotWithSEV && m.SEV:
		return say(No, "does not take %s on Confidential VMs with AMD SEV", disk.Type)
	case c.NotCustom && slices.Contains(m.parts(), "custom"):
		return say(No, "does not take %s on custom machine types", disk.Type)
	case c.MinVCPUs > 0 && vcpus == 0:
		return say(Unknown, "takes %s from %d vCPUs, and the size is not known", disk.Type, c.MinVCPUs)
	case vcpus < c.MinVCPUs:
		return say(No, "supports %s only from %d vCPUs", disk.Type, c.MinVCPUs)
	case !c.CreatedFrom.IsZero() && disk.Created.Before(c.CreatedFrom):
		answer := No
		if disk.Created.IsZero() {
			answer = Unknown
		}
		return say(answer, "takes only %s disks created on or after %s", disk.Type, c.CreatedFrom.Format(time.DateOnly))
	}
	return say(Yes, "takes %s", disk)
}

// Boot says whether the machine can boot from the disk type.
func (t *Table) Boot(diskType string, m Machine) Verdict {
	diskType = strings.ToLower(diskType)
	if facts, known := t.DiskTypes[diskType]; known && !facts.Boots {
		return Verdict{Answer: No, Reason: diskType + " is never a boot disk", Sources: t.links([]string{"HDO-APR"})}
	}
	verdict := t.Attach(Disk{Type: diskType}, m)
	if rows := t.Rows(m); len(rows) == 1 && rows[0].Disks[diskType].NoBoot {
		verdict.Answer, verdict.Reason = No, m.Type+" does not boot from "+diskType
	}
	return verdict
}

func (s Series) hyperdiskOnly() bool {
	return s.Disks["hyperdisk-balanced"].Support == Yes &&
		!slices.ContainsFunc([]string{"pd-standard", "pd-balanced", "pd-ssd", "pd-extreme"}, func(diskType string) bool {
			return s.Disks[diskType].Support != No
		})
}

func (t *Table) links(keys []string) []string {
	links := make([]string, len(keys))
	for i, key := range keys {
		links[i] = cmp.Or(t.Sources[key], key)
	}
	return links
}
