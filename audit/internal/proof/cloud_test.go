//go:build integration

package proof

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// cloud is the part of Compute Engine that a move uses. Its disks are the fleet's, so an audit sees them too.
// Use it only inside rig.locked.
type cloud struct {
	project   *fleet.Project
	snapshots map[string]*compute.Snapshot
	// data holds the number of the last write on each disk and snapshot, by id.
	data       map[uint64]int
	operations map[string]*operation
	// instant makes it answer at once. Otherwise each operation takes a while, and every so many calls meet a rate limit.
	instant bool
	calls   int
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

// operation ends at a time, whether or not anyone waits for it.
type operation struct {
	compute.Operation
	where string
	ends  time.Time
	end   func()
}

const operationTime = 150 * time.Millisecond

var computePath = regexp.MustCompile(`^/compute/v1/projects/` + project + `/(global|zones/[^/]+|regions/[^/]+)/(disks|snapshots|operations)(?:/([^/]+))?(?:/(\w+))?$`)

func refusal(code int, reason, format string, args ...any) *googleapi.Error {
	message := fmt.Sprintf(format, args...)
	return &googleapi.Error{Code: code, Message: message, Errors: []googleapi.ErrorItem{{Reason: reason, Message: message}}}
}

// serveCompute knows a run by its token.
func (r *rig) serveCompute(w http.ResponseWriter, request *http.Request) {
	run, _ := r.runs.Load(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	see, _ := run.(hook)
	if strings.HasSuffix(request.URL.Path, "/wait") && !r.cloud.instant {
		time.Sleep(operationTime / 2)
	}
	var reply any
	limited := false
	r.locked(func() { r.cloud.calls++; limited = !r.cloud.instant && r.cloud.calls%23 == 0 })
	if limited {
		reply = refusal(http.StatusForbidden, "rateLimitExceeded", "Rate Limit Exceeded")
	} else if how := see.see(request); how == failBefore {
		reply = refusal(http.StatusBadRequest, "invalid", "the test broke this call")
	} else if r.locked(func() { reply = r.cloud.reply(request, how == failOperation) }); how == failAfter {
		reply = refusal(http.StatusBadRequest, "invalid", "the test lost this reply")
	}
	if failed, ok := reply.(*googleapi.Error); ok {
		w.WriteHeader(failed.Code)
		reply = map[string]any{"error": failed}
	}
	var body []byte
	r.locked(func() { body, _ = json.Marshal(reply) })
	_, _ = w.Write(body) // A caller that is gone needs no answer.
}

func (c *cloud) reply(request *http.Request, fail bool) any {
	for _, o := range c.operations {
		if o.Status != "DONE" && time.Now().After(o.ends) {
			o.Status = "DONE"
			o.end()
		}
	}
	parts := computePath.FindStringSubmatch(request.URL.Path)
	if parts == nil {
		return refusal(http.StatusBadRequest, "invalid", "no such path: %s", request.URL.Path)
	}
	where, kind, name := parts[1], parts[2], parts[3]
	call := strings.TrimSpace(request.Method + " " + kind + map[bool]string{true: "/NAME"}[name != ""] + " " + parts[4])
	disk, snapshot := c.diskIn(where, name), c.snapshots[name]
	switch {
	case kind == "operations" && c.operations[name] != nil && c.operations[name].where == where && call == "POST operations/NAME wait":
		return &c.operations[name].Operation
	case (kind == "snapshots") != (where == "global") || kind == "operations" || name != "" && disk == nil && kind == "disks" ||
		name != "" && snapshot == nil && kind == "snapshots":
		return refusal(http.StatusNotFound, "notFound", "%s was not found", request.URL.Path)
	}
	label, value, _ := strings.Cut(strings.TrimPrefix(request.URL.Query().Get("filter"), "labels."), "=")
	value = strings.Trim(value, `"`)
	switch call {
	case "GET disks/NAME":
		return disk
	case "GET snapshots/NAME":
		return snapshot
	case "GET disks":
		return &compute.DiskList{Items: slices.DeleteFunc(slices.Clone(c.project.Disks), func(d *compute.Disk) bool {
			return c.diskIn(where, d.Name) == nil || d.Labels[label] != value
		})}
	case "GET snapshots":
		list := &compute.SnapshotList{}
		for _, s := range c.snapshots {
			if s.Labels[label] == value {
				list.Items = append(list.Items, s)
			}
		}
		return list
	case "POST snapshots":
		return c.createSnapshot(decoded[compute.Snapshot](request), fail)
	case "POST disks":
		return c.createDisk(where, decoded[compute.Disk](request), fail)
	case "POST disks/NAME setLabels":
		labels := decoded[compute.ZoneSetLabelsRequest](request).Labels
		return c.begin(where, fail, func() { disk.Labels = labels }, func() {})
	case "DELETE snapshots/NAME":
		status := snapshot.Status
		snapshot.Status = "DELETING"
		return c.begin(where, fail, func() { delete(c.snapshots, name) }, func() { snapshot.Status = status })
	case "DELETE disks/NAME":
		if len(disk.Users) > 0 {
			return refusal(http.StatusBadRequest, "resourceInUseByAnotherResource", "disk %s is in use", name)
		}
		disk.Status = "DELETING"
		return c.begin(where, fail, func() { c.project.RemoveDisk(disk) }, func() { disk.Status = "READY" })
	}
	return refusal(http.StatusBadRequest, "invalid", "no such method: %s", call)
}

func decoded[T any](request *http.Request) *T {
	body := new(T)
	_ = json.NewDecoder(request.Body).Decode(body) // What is missing is refused later.
	return body
}

func (c *cloud) diskIn(where, name string) *compute.Disk {
	if disk := c.disk(name); disk != nil && strings.HasSuffix(disk.Zone+disk.Region, "/"+where) {
		return disk
	}
	return nil
}

func (c *cloud) begin(where string, fail bool, succeed, undo func()) *compute.Operation {
	o := &operation{Operation: compute.Operation{Name: fmt.Sprint("operation-", c.newID()), Status: "RUNNING"}, where: where, end: succeed}
	if !c.instant {
		o.ends = time.Now().Add(operationTime)
	}
	if fail {
		o.end = func() {
			o.HttpErrorStatusCode = http.StatusForbidden
			o.Error = &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: "QUOTA_EXCEEDED", Message: "Quota exceeded."}}}
			undo()
		}
	}
	c.operations[o.Name] = o
	return &o.Operation
}

func (c *cloud) createSnapshot(snapshot *compute.Snapshot, fail bool) any {
	disk := c.disk(path.Base(snapshot.SourceDisk))
	switch {
	case disk == nil || !strings.HasSuffix(disk.SelfLink, "/"+snapshot.SourceDisk) || !resourceName.MatchString(snapshot.Name):
		return refusal(http.StatusBadRequest, "invalid", "no such disk, or a bad name")
	case c.snapshots[snapshot.Name] != nil:
		return refusal(http.StatusConflict, "alreadyExists", "snapshot %s exists", snapshot.Name)
	case !slices.Equal(snapshot.StorageLocations, []string{region}) || (disk.DiskEncryptionKey == nil) != (snapshot.SnapshotEncryptionKey == nil):
		return refusal(http.StatusBadRequest, "invalid", "the snapshot would leave the disk's region or key")
	}
	snapshot.Id, snapshot.Status, snapshot.DiskSizeGb = c.newID(), "CREATING", disk.SizeGb
	snapshot.SourceDisk, snapshot.SourceDiskId = disk.SelfLink, strconv.FormatUint(disk.Id, 10)
	c.snapshots[snapshot.Name], c.data[snapshot.Id], c.whileAttached[snapshot.Id] = snapshot, c.data[disk.Id], len(disk.Users) > 0
	return c.begin("global", fail, func() { snapshot.Status = "READY" }, func() { snapshot.Status = "FAILED" })
}

func (c *cloud) createDisk(where string, asked *compute.Disk, fail bool) any {
	snapshot, zones := c.snapshots[path.Base(asked.SourceSnapshot)], []string{path.Base(where)}
	if strings.HasPrefix(where, "regions/") {
		zones = nil
		for _, zone := range asked.ReplicaZones {
			zones = append(zones, path.Base(zone))
		}
	}
	switch {
	case c.disk(asked.Name) != nil:
		return refusal(http.StatusConflict, "alreadyExists", "disk %s exists", asked.Name)
	case snapshot == nil || snapshot.Status != "READY":
		return refusal(http.StatusBadRequest, "invalid", "the snapshot is not ready")
	case !strings.Contains(asked.Type, where+"/diskTypes/") || len(asked.ReplicaZones) != 2*strings.Count(where, "regions/") || !resourceName.MatchString(asked.Name):
		return refusal(http.StatusBadRequest, "invalid", "a disk needs a good name, a type of its location, and in a region two replica zones")
	case asked.SizeGb < max(snapshot.DiskSizeGb, 4) || asked.ProvisionedIops > 500*asked.SizeGb:
		return refusal(http.StatusBadRequest, "invalid", "the disk is too small")
	}
	disk := c.project.Disk(asked.Name, path.Base(asked.Type), asked.SizeGb, zones...)
	disk.Id, disk.Status, disk.CreationTimestamp, disk.Labels, disk.Description = c.newID(), "CREATING", now(), asked.Labels, asked.Description
	disk.ProvisionedIops, disk.ProvisionedThroughput = asked.ProvisionedIops, asked.ProvisionedThroughput
	disk.ResourcePolicies, disk.AccessMode, c.data[disk.Id] = asked.ResourcePolicies, asked.AccessMode, c.data[snapshot.Id]
	if key := asked.DiskEncryptionKey; key != nil {
		disk.DiskEncryptionKey = &compute.CustomerEncryptionKey{KmsKeyName: key.KmsKeyName + "/cryptoKeyVersions/1"}
	}
	return c.begin(where, fail, func() { disk.Status = "READY" }, func() { c.project.RemoveDisk(disk) })
}
