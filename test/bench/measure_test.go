//go:build integration

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

type cost struct {
	elapsed, cpu time.Duration
	peakMiB      int
}

// measure runs a command and discards its standard output.
func measure(b *testing.B, command *exec.Cmd) cost {
	b.Helper()
	var log bytes.Buffer
	command.Stderr = &log
	started := time.Now()
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	// The peak is polled because the one that wait reports starts from this process's own, which is far larger.
	for peak := 0; ; {
		select {
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, peakMiB(command.Process.Pid))
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%s", command.Path, err, log.Bytes()[max(0, log.Len()-2000):])
			}
			return cost{time.Since(started), command.ProcessState.UserTime() + command.ProcessState.SystemTime(), peak}
		}
	}
}

// peakMiB returns the most memory that a process has had resident so far, or 0 outside Linux.
func peakMiB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, _ = fmt.Sscan(line, &kib)
	return kib >> 10
}

// typical returns the median times and the highest peak.
func typical(costs []cost) cost {
	var elapsed, cpu []time.Duration
	peak := 0
	for _, c := range costs {
		elapsed, cpu, peak = append(elapsed, c.elapsed), append(cpu, c.cpu), max(peak, c.peakMiB)
	}
	slices.Sort(elapsed)
	slices.Sort(cpu)
	return cost{elapsed[len(costs)/2], cpu[len(costs)/2], peak}
}

func (c cost) report(b *testing.B, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.elapsed.Seconds(), name+"-s")
	if c.cpu > 0 {
		b.ReportMetric(c.cpu.Seconds(), name+"-cpu-s")
		b.ReportMetric(float64(c.peakMiB), name+"-MiB")
	}
}

// atMost reports a figure, and fails the benchmark if it is over its limit.
func atMost(b *testing.B, name string, figure, limit float64) {
	b.Helper()
	if b.ReportMetric(figure, name); figure > limit {
		b.Errorf("%s is %.2f, and the limit is %g", name, figure, limit)
	} else {
		b.Logf("%s is %.2f", name, figure) // A benchmark that fails prints its log, but no metrics.
	}
}

// serve starts a fake server that does as little as it can while the binary is timed.
func serve(b *testing.B, f *fleet.Fleet) *double.Google {
	google := double.Start(f)
	b.Cleanup(google.Close)
	google.Freeze()
	debug.FreeOSMemory()
	return google
}

// live returns a command that must read everything behind the fake API servers.
func live(b *testing.B, google *double.Google, args ...string) *exec.Cmd {
	command := exec.Command(testenv.Binary(b), append(args, "--organization", fleet.GeneratedOrganization, "--fail-on", "incomplete")...)
	command.Env = []string{"FLEETAUDIT_ACCESS_TOKEN=" + google.Token}
	for _, api := range []string{"CONTAINER", "COMPUTE", "RESOURCEMANAGER", "IAM", "MONITORING", "CLOUDQUOTAS"} {
		command.Env = append(command.Env, "FLEETAUDIT_ENDPOINTS_"+api+"="+google.URL)
	}
	google.ResetRequests()
	return command
}

// audit times a live run that must read everything, and writes its reports to out.
func audit(b *testing.B, google *double.Google, out string, settings ...string) cost {
	b.Helper()
	command := live(b, google, "run", "--out", out)
	command.Env = append(command.Env, settings...)
	spent := measure(b, command)
	if _, err := os.Stat(filepath.Join(out, "report.html")); err != nil {
		b.Fatal(err)
	}
	return spent
}
