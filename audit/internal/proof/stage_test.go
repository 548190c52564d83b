//go:build integration

package proof

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// gkeContext is the name that gcloud gives the cluster in a kubeconfig.
const gkeContext = "gke_" + project + "_" + region + "_main"

// stage is a site with running controllers, on which a shell can try the offered commands.
type stage struct {
	*site
	machines
	env []string
}

// scene is one workload, in a namespace of the scene's name, and what is done with it.
type scene struct {
	name  string
	build func(c *fleet.Cluster, namespace string)
	play  func(a *actor)
}

// perform plays the scenes side by side, since each mostly waits.
func perform(t *testing.T, scenes []scene) {
	s := &stage{site: newSite()}
	both := fleet.Zones(zones[0], zones[1])
	s.cluster.Pool("old", "n2-standard-16", 1, both, fleet.Label("team", "red"))
	s.cluster.Pool("cheap", "e2-standard-16", 1, both, fleet.Label("team", "blue"))
	s.cluster.Pool("new", "n4-standard-16", 1, both, fleet.Label("team", "red"))
	s.cluster.Pool("small", "c4-standard-8", 1, fleet.Taint("dedicated", "c4"))
	s.cluster.Pool("large", "c4-standard-96", 1, fleet.Taint("dedicated", "c4"))
	for _, each := range scenes {
		each.build(s.cluster, each.name)
	}
	s.start(t)
	s.startMachines(t)
	s.prepareShell(t)
	s.StartFilteredScheduler(t, s.steer)
	s.StartControllerManager(t, "statefulset", "deployment", "replicaset", "daemonset", "job", "garbagecollector",
		"persistentvolume-binder", "pvc-protection", "pv-protection")

	var playing sync.WaitGroup
	for _, each := range scenes {
		playing.Go(func() {
			t.Run(each.name, func(t *testing.T) { each.play(&actor{stage: s, t: t, namespace: each.name, dir: t.TempDir()}) })
		})
	}
	playing.Wait()
}

func (s *stage) startMachines(t *testing.T) {
	s.client, s.cloud, s.typeOf = s.Client, t.TempDir(), map[string]string{}
	for _, node := range s.cluster.Nodes() {
		s.typeOf[node.Object.Name] = node.Pool.API.Config.MachineType
	}
	for _, folder := range []string{"disks", "snapshots", "users"} {
		check(t, os.Mkdir(filepath.Join(s.cloud, folder), 0o700))
	}
	for _, disk := range s.cluster.Project.Disks {
		check(t, os.WriteFile(filepath.Join(s.cloud, "disks", disk.Name), []byte(path.Base(disk.Type)), 0o600))
	}
	s.run(t)
}

// kubeconfigIn writes one whose current context is a user without rights, so that a command must name its cluster.
func (s *site) kubeconfigIn(t testing.TB, home string) string {
	config, err := clientcmd.LoadFromFile(s.Kubeconfig)
	check(t, err)
	admin := config.Contexts[config.CurrentContext]
	config.AuthInfos["plain"] = &clientcmdapi.AuthInfo{Token: testenv.UserToken}
	config.Contexts[gkeContext], config.Contexts[config.CurrentContext] = admin, &clientcmdapi.Context{Cluster: admin.Cluster, AuthInfo: "plain"}
	kubeconfig := filepath.Join(home, "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, kubeconfig))
	return kubeconfig
}

func (s *stage) prepareShell(t *testing.T) {
	home := t.TempDir()
	kubeconfig := s.kubeconfigIn(t, home)
	standIns, err := filepath.Abs("testdata")
	check(t, err)
	s.env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "CLOUD=" + s.cloud, "PATH=" + standIns + string(os.PathListSeparator) + os.Getenv("PATH")}
}

// noteNewDisks shows the audit the disks that the fake gcloud has made.
func (s *stage) noteNewDisks(t *testing.T) {
	made, err := os.ReadDir(filepath.Join(s.cloud, "disks"))
	check(t, err)
	p := s.cluster.Project
	s.google.Change(func() {
		for _, file := range made {
			diskType, zones := s.disk(file.Name())
			if diskType != "" && !slices.ContainsFunc(p.Disks, func(disk *compute.Disk) bool { return disk.Name == file.Name() }) {
				p.Disk(file.Name(), diskType, 200, zones...)
			}
		}
	})
}

// try runs one command as a reader would paste it.
func (a *actor) try(command string) (string, error) {
	ctx, cancel := context.WithTimeout(a.t.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", command)
	shell.Dir, shell.Env, shell.WaitDelay = a.dir, a.env, time.Second
	output, err := shell.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// sh runs commands in order, and stops the test at the first error.
func (a *actor) sh(commands ...string) {
	a.t.Helper()
	for _, command := range commands {
		if output, err := a.try(command); err != nil {
			a.t.Fatalf("%s\n%v: %s", command, err, output)
		}
	}
}

func (a *actor) kubectl(arguments string) {
	a.t.Helper()
	a.sh(fmt.Sprintf("kubectl --context %s -n %s %s", gkeContext, a.namespace, arguments))
}
