package gcp_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestASuspectCountsOnlyIfASecondReadAgrees(t *testing.T) {
	// Each breaks something, and returns what fixes it.
	for name, breakIt := range map[string]func(*shop) func(){
		"a missing disk": func(s *shop) func() {
			disk := s.Volume("db", "idle", "pd-ssd").Disk
			s.Project.RemoveDisk(disk)
			return func() { s.Project.Disks = append(s.Project.Disks, disk) }
		},
		"a disk attached on one side": func(s *shop) func() {
			volume, node := s.pg.Volumes[0], s.Nodes()[0]
			volume.DetachDisk(node)
			return func() { volume.Disk.Users = []string{node.VM.SelfLink} }
		},
		"a vanished VM": func(s *shop) func() {
			vm := s.Nodes()[1].VM
			s.Project.Instances = s.Project.Instances[:1]
			return func() { s.Project.Instances = append(s.Project.Instances, vm) }
		},
		"a node with another id": func(s *shop) func() {
			node := s.Nodes()[1]
			node.VM.Id++
			return func() { s.Remove(node.Object) }
		},
		"many nodes with another id": func(s *shop) func() {
			nodes := s.Pool("many", "n2-standard-4", 25).Nodes
			for _, node := range nodes {
				s.Groups[0].Members = append(s.Groups[0].Members, node.VM.Name)
				node.VM.Id++
			}
			return func() { s.Remove(nodes[24].Object) }
		},
		"a group that lacks a node": func(s *shop) func() {
			members := s.Groups[0].Members
			s.Groups[0].Members = members[1:]
			return func() { s.Groups[0].Members = members }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			repair := breakIt(s)
			if w := s.read(t, gcp.Options{}); len(w.Clusters["main"].Unconfirmed) != 0 || w.failures() != nil {
				t.Errorf("while it lasts: unconfirmed %v, failures %q", w.Clusters["main"].Unconfirmed, w.failures())
			}
			// The account is the last of the first reads.
			once := sync.OnceFunc(func() { s.google.Change(repair) })
			s.google.SetFaults(func(r double.Request) double.Fault {
				if r.Source == inventory.Accounts {
					once()
				}
				return double.None
			})
			if w := s.read(t, gcp.Options{}); len(w.Clusters["main"].Unconfirmed) != 1 || w.failures() != nil {
				t.Errorf("once it has passed: unconfirmed %v, failures %q", w.Clusters["main"].Unconfirmed, w.failures())
			}
		})
	}
}

func TestASuspectThatCannotBeReadAgainIsAGap(t *testing.T) {
	s := newShop(t)
	s.pg.Volumes[0].DetachDisk(s.Nodes()[0])
	s.google.Deny("", "compute.disks.get")
	w := s.read(t, gcp.Options{})
	if diff := cmp.Diff([]string{"recheck: a permission is missing: compute.disks.get"}, w.failures()); diff != "" || len(w.Clusters["main"].Unconfirmed) != 1 {
		t.Errorf("unconfirmed %v, failures:\n%s", w.Clusters["main"].Unconfirmed, diff)
	}
}

func TestAccounts(t *testing.T) {
	const backup, role = "backup@shop.iam.gserviceaccount.com", "projects/shop/roles/actor"
	for name, test := range map[string]struct {
		build    func(*shop)
		email    string
		holds    func(*inventory.Account) bool
		failures []string
	}{
		"with all above it": {holds: func(a *inventory.Account) bool {
			return a.Found && a.Policy != nil && a.ProjectPolicy != nil && len(a.Inherited) == 2 && a.InheritedRead
		}},
		"missing":    {email: "nobody@shop.iam.gserviceaccount.com", holds: func(a *inventory.Account) bool { return a.Missing }},
		"no address": {email: "${gsa_email}", holds: func(a *inventory.Account) bool { return a.Missing }},
		"in a project out of reach": {
			email: "x@other.iam.gserviceaccount.com", holds: func(a *inventory.Account) bool { return !a.Found && !a.Missing },
			failures: []string{"iam/serviceAccounts x@other.iam.gserviceaccount.com: a permission is missing: iam.serviceAccounts.get"},
		},
		"a folder that may not be read": {
			build: func(s *shop) { s.google.Deny("folders/2", "resourcemanager.folders.getIamPolicy") },
			holds: func(a *inventory.Account) bool { return len(a.Inherited) == 1 && !a.InheritedRead },
		},
		"a folder that fails": {
			build: func(s *shop) {
				s.google.SetFaults(double.When(func(r double.Request) bool { return r.Path == "/v3/folders/2:getIamPolicy" }, double.ServerError))
			},
			holds:    func(a *inventory.Account) bool { return !a.InheritedRead },
			failures: []string{"iam/serviceAccounts folders/2: HTTP 500: Internal error encountered."},
		},
		"a custom role": {
			build: func(s *shop) {
				s.Project.Grant(s.fleet.Role(role, "iam.serviceAccounts.getAccessToken").Name, s.Member("db", "backup"))
			},
			holds: func(a *inventory.Account) bool { return a.CustomRoles[role] },
		},
		"people are not kept": {
			build: func(s *shop) {
				s.Project.Account("backup").Grant(fleet.WorkloadIdentityUser, "user:someone@example.com")
			},
			holds: func(a *inventory.Account) bool { return len(a.Policy.Bindings) == 0 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			if test.build != nil {
				test.build(s)
			}
			if test.email == "" {
				test.email = backup
			}
			s.ServiceAccount("db", "app", strings.ToUpper(test.email))
			w := s.read(t, gcp.Options{})
			if account := w.Clusters["main"].Accounts[test.email]; !test.holds(account) || !slices.Equal(w.failures(), test.failures) {
				t.Errorf("account %+v, failures %q", account, w.failures())
			}
		})
	}
}
