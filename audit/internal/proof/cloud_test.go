//go:build integration

package proof

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	compute "google.golang.org/api/compute/v1"

	"github.com/fleetaudit/fleetaudit/internal/fleet"
)

// cloud is the part of Compute Engine that a move uses. Its disks are the fleet's, so an audit sees them too.
// Use it only inside rig.locked.
type cloud struct {
	project   *fleet.Project
	snapshots map[string]*compute.Snapshot
	// data holds the number of the last write on each disk and snapshot, by id.
	data map[uint64]int
	// busy holds how many more listings show each thing as not ready, by id.
	busy map[uint64]int
	// whileAttached holds the ids of the snapshots that were taken of an attached disk.
	whileAttached map[uint64]bool
	lastID        uint64
}

var resourceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

func (c *cloud) disk(name string) *compute.Disk {
	if i := slices.IndexFunc(c.project.Disks, func(disk *compute.Disk) bool { return disk.Name == name }); i >= 0 {
		return c.project.Disks[i]
	}
	return nil
}

func (c *cloud) newID() uint64 {
	c.lastID++
	return 1<<62 + c.lastID
}

func now() string { return time.Now().UTC().Format(time.RFC3339Nano) }

// setUsers attaches the disk to these nodes and no others.
func (c *cloud) setUsers(disk *compute.Disk, nodes []string) {
	for _, vm := range c.project.Instances {
		switch has, wants := slices.Contains(disk.Users, vm.SelfLink), slices.Contains(nodes, vm.Name); {
		case wants && !has:
			disk.Users, disk.LastAttachTimestamp = append(disk.Users, vm.SelfLink), now()
			vm.Disks = append(vm.Disks, &compute.AttachedDisk{Type: "PERSISTENT", Mode: "READ_WRITE", Source: disk.SelfLink, DeviceName: disk.Name})
		case has && !wants:
			disk.Users, disk.LastDetachTimestamp = slices.DeleteFunc(disk.Users, func(user string) bool { return user == vm.SelfLink }), now()
			vm.Disks = slices.DeleteFunc(vm.Disks, func(attached *compute.AttachedDisk) bool { return attached.Source == disk.SelfLink })
		}
	}
}

// gcloudFlags holds the flags of each command, as gcloud's reference has them. Any other is an error.
var gcloudFlags = map[string]string{
	"compute disks describe":      "zone region format",
	"compute disks list":          "zones regions filter format",
	"compute disks delete":        "zone region",
	"compute disks remove-labels": "zone region labels",
	"compute disks create": "zone region replica-zones source-snapshot type size provisioned-iops provisioned-throughput access-mode " +
		"labels description resource-policies kms-key",
	"compute snapshots list":        "filter format",
	"compute snapshots delete":      "",
	"compute snapshots create":      "source-disk source-disk-zone source-disk-region storage-location labels",
	"beta compute snapshots create": "source-disk source-disk-zone source-disk-region storage-location labels kms-key",
}

// request is one call of gcloud.
type request struct {
	command, name string
	flags         *pflag.FlagSet
	// brokenOff is set when the caller does not wait for the operation, so that what it makes is not ready at once.
	brokenOff bool
}

func (r request) flag(name string) string {
	value, _ := r.flags.GetString(name)
	return value
}

func (r request) list(name string) []string {
	return strings.FieldsFunc(r.flag(name), func(c rune) bool { return c == ',' })
}

func (r request) labels() map[string]string {
	labels := map[string]string{}
	for _, pair := range r.list("labels") {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

func parseGcloud(args []string) (request, error) {
	for command, flags := range gcloudFlags {
		words := strings.Fields(command)
		if len(args) < len(words) || !slices.Equal(args[:len(words)], words) {
			continue
		}
		r := request{command: strings.TrimPrefix(command, "beta "), flags: pflag.NewFlagSet("gcloud", pflag.ContinueOnError)}
		r.flags.Bool("quiet", false, "")
		for _, name := range strings.Fields("project " + flags) {
			r.flags.String(name, "", "")
		}
		if err := r.flags.Parse(args[len(words):]); err != nil {
			return r, err
		}
		if r.name = r.flags.Arg(0); r.flag("project") != project || !strings.HasSuffix(command, "list") && !resourceName.MatchString(r.name) {
			return r, fmt.Errorf("no such project, or a bad name: %q", args)
		}
		return r, nil
	}
	return request{}, fmt.Errorf("no such command: %q", args)
}

// gcloud returns what the command prints.
func (c *cloud) gcloud(args []string, brokenOff bool) (string, error) {
	r, err := parseGcloud(args)
	if err != nil {
		return "", err
	}
	r.brokenOff = brokenOff
	switch r.command {
	case "compute disks list":
		return c.listDisks(r)
	case "compute snapshots list":
		return c.listSnapshots(r)
	case "compute disks create":
		return "", c.createDisk(r)
	case "compute snapshots create":
		return "", c.createSnapshot(r)
	case "compute snapshots delete":
		if c.snapshots[r.name] == nil {
			return "", fmt.Errorf("snapshot %s was not found", r.name)
		}
		delete(c.snapshots, r.name)
		return "", nil
	}
	disk, err := c.find(r.name, r.flag("zone"), r.flag("region"))
	switch {
	case err != nil:
		return "", err
	case r.command == "compute disks describe":
		return asJSON(disk)
	case r.command == "compute disks remove-labels":
		maps.DeleteFunc(disk.Labels, func(key, _ string) bool { return slices.Contains(r.list("labels"), key) })
	case len(disk.Users) > 0:
		return "", fmt.Errorf("disk %s is in use", r.name)
	default:
		c.project.RemoveDisk(disk)
	}
	return "", nil
}

func asJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	return string(data), err
}

func isIn(disk *compute.Disk, zone, region string) bool {
	return zone != "" && path.Base(disk.Zone) == zone || region != "" && path.Base(disk.Region) == region
}

func (c *cloud) find(name, zone, region string) (*compute.Disk, error) {
	if disk := c.disk(name); disk != nil && isIn(disk, zone, region) {
		return disk, nil
	}
	return nil, fmt.Errorf("disk %s was not found", name)
}

// passes knows the filters name=VALUE and labels.KEY=VALUE.
func passes(filter, name string, labels map[string]string) bool {
	key, value, _ := strings.Cut(filter, "=")
	return key == "name" && name == value || value != "" && labels[strings.TrimPrefix(key, "labels.")] == value
}

// progress lets an operation go on, and returns the status of what it makes.
func (c *cloud) progress(id uint64) string {
	if c.busy[id] = max(c.busy[id]-1, 0); c.busy[id] > 0 {
		return "CREATING"
	}
	return "READY"
}

func (c *cloud) listDisks(r request) (string, error) {
	found := []*compute.Disk{}
	for _, disk := range c.project.Disks {
		if isIn(disk, r.flag("zones"), r.flag("regions")) && passes(r.flag("filter"), disk.Name, disk.Labels) {
			disk.Status, found = c.progress(disk.Id), append(found, disk)
		}
	}
	return asJSON(found)
}

func (c *cloud) listSnapshots(r request) (string, error) {
	found := []*compute.Snapshot{}
	for _, snapshot := range c.snapshots {
		if passes(r.flag("filter"), snapshot.Name, snapshot.Labels) {
			snapshot.Status, found = c.progress(snapshot.Id), append(found, snapshot)
		}
	}
	return asJSON(found)
}

func (c *cloud) begin(r request, data int) (id uint64, status string) {
	id = c.newID()
	if c.data[id] = data; r.brokenOff {
		c.busy[id] = 3
		return id, "CREATING"
	}
	return id, "READY"
}

func keyOf(r request) *compute.CustomerEncryptionKey {
	if r.flag("kms-key") == "" {
		return nil
	}
	return &compute.CustomerEncryptionKey{KmsKeyName: r.flag("kms-key") + "/cryptoKeyVersions/1"}
}

func (c *cloud) createSnapshot(r request) error {
	disk, err := c.find(r.flag("source-disk"), r.flag("source-disk-zone"), r.flag("source-disk-region"))
	switch {
	case err != nil:
		return err
	case c.snapshots[r.name] != nil:
		return fmt.Errorf("snapshot %s exists", r.name)
	case r.flag("storage-location") != region || (disk.DiskEncryptionKey == nil) != (keyOf(r) == nil):
		return errors.New("the snapshot would leave the disk's region or key")
	}
	snapshot := &compute.Snapshot{
		Name: r.name, SourceDisk: disk.SelfLink, SourceDiskId: strconv.FormatUint(disk.Id, 10), DiskSizeGb: disk.SizeGb, Labels: r.labels(),
	}
	snapshot.Id, snapshot.Status = c.begin(r, c.data[disk.Id])
	c.snapshots[r.name], c.whileAttached[snapshot.Id] = snapshot, len(disk.Users) > 0
	return nil
}

func (c *cloud) createDisk(r request) error {
	snapshot, zones := c.snapshots[r.flag("source-snapshot")], slices.Concat(r.list("zone"), r.list("replica-zones"))
	number := func(flag string) int64 {
		n, _ := strconv.ParseInt(strings.TrimSuffix(r.flag(flag), "GB"), 10, 64)
		return n
	}
	switch {
	case c.disk(r.name) != nil:
		return fmt.Errorf("disk %s exists", r.name)
	case snapshot == nil || snapshot.Status != "READY":
		return errors.New("the snapshot is not ready")
	case len(zones) != 1+len(r.list("region")):
		return errors.New("a disk needs a zone, or a region and two replica zones")
	case number("size") < max(snapshot.DiskSizeGb, 4) || number("provisioned-iops") > 500*number("size"):
		return errors.New("the disk is too small")
	}
	disk := c.project.Disk(r.name, r.flag("type"), number("size"), zones...)
	disk.Id, disk.Status = c.begin(r, c.data[snapshot.Id])
	disk.CreationTimestamp, disk.Labels, disk.Description, disk.DiskEncryptionKey = now(), r.labels(), r.flag("description"), keyOf(r)
	disk.ProvisionedIops, disk.ProvisionedThroughput = number("provisioned-iops"), number("provisioned-throughput")
	disk.ResourcePolicies, disk.AccessMode = r.list("resource-policies"), r.flag("access-mode")
	return nil
}
