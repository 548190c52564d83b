//go:build integration

package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// startTimeout allows for a machine that is busy with other tests.
const startTimeout = 3 * time.Minute

type process struct {
	name, log string
	exited    chan struct{}
}

// start runs a program until the test ends. If the test fails, the end of its log is shown.
func start(t testing.TB, name string, args ...string) *process {
	t.Helper()
	p := &process{name: name, log: filepath.Join(t.TempDir(), name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	check(t, err)
	defer func() { _ = log.Close() }()

	command := exec.Command(name, args...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, endWithParent()
	if err := command.Start(); err != nil {
		t.Fatalf("integration tests need %s on PATH: %v", name, err)
	}
	go func() {
		_ = command.Wait() // It is killed, or its log says why it ended.
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-p.exited
		if text, err := os.ReadFile(p.log); err == nil && t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, text[max(0, len(text)-1500):])
		}
	})
	return p
}

// await calls ready until it succeeds, and fails the test if the process ends first.
func (p *process) await(t testing.TB, ready func() error) {
	t.Helper()
	deadline := time.After(startTimeout)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.exited:
			t.Fatalf("%s ended before it was ready: %v", p.name, err)
		case <-deadline:
			t.Fatalf("%s was not ready in %v: %v", p.name, startTimeout, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// freePorts holds all the ports open together, so that they differ.
func freePorts(t testing.TB, n int) []string {
	t.Helper()
	var ports []string
	for range n {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		check(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
