package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

// killed is the exit status of a process that a signal ended.
const killed = -1

// process is one run of the binary.
type process struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// output may be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (w *world) binary() string { return testenv.Binary(w.T) }

func (w *world) launch(env []string, program string, args ...string) *process {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	p := &process{t: w.T, command: exec.CommandContext(ctx, program, args...), ended: make(chan struct{})}
	p.command.Env, p.command.Dir, p.command.Stdout, p.command.Stderr = env, w.TempDir(), &p.stdout, &p.stderr
	w.Cleanup(cancel)
	check(w.T, p.command.Start())
	go func() {
		_ = p.command.Wait() // ProcessState says how it ended.
		close(p.ended)
	}()
	w.Cleanup(func() {
		<-p.ended
		noSecret(w.T, "standard output", p.stdout.String())
		noSecret(w.T, "standard error", p.stderr.String())
	})
	return p
}

func (p *process) wait() (status int) {
	<-p.ended
	return p.command.ProcessState.ExitCode()
}

func (p *process) exits(want int) *process {
	p.t.Helper()
	if got := p.wait(); got != want {
		p.t.Fatalf("%v: exit status %d, want %d\n%s\n%.3000s", p.command.Args[1:], got, want, &p.stderr, &p.stdout)
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	check(p.t, p.command.Process.Signal(signal))
	return p
}

// until waits for something that must happen while the process runs.
func (p *process) until(happened <-chan struct{}) *process {
	p.t.Helper()
	select {
	case <-happened:
	case <-p.ended:
		p.t.Fatalf("the process ended too soon:\n%s", &p.stderr)
	}
	return p
}

func (p *process) untilLogged(text string) *process {
	p.t.Helper()
	for !strings.Contains(p.stderr.String(), text) {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.ended:
			p.t.Fatalf("the process ended before it logged %q:\n%s", text, &p.stderr)
		}
	}
	return p
}

// result is what the process printed.
func (p *process) result() *result.Result {
	p.t.Helper()
	return parseResult(p.t, p.stdout.String())
}

// logLine holds the fields that Cloud Logging and the deployment's alerts read.
type logLine struct {
	Severity, Message, Run string
	Time                   time.Time
	NewCritical            int `json:"new_critical"`
	NewOutages             int `json:"new_outages"`
	Complete               bool
}

// logs fails the test unless every line of standard error is one that Cloud Logging understands.
func (p *process) logs() []logLine {
	p.t.Helper()
	var lines []logLine
	for text := range strings.Lines(p.stderr.String()) {
		var line logLine
		err := json.Unmarshal([]byte(text), &line)
		known := line.Severity == "INFO" || line.Severity == "WARNING" || line.Severity == "ERROR"
		if err != nil || !known || line.Message == "" || line.Time.IsZero() {
			p.t.Errorf("not a line for Cloud Logging: %s", text)
		}
		line.Time = time.Time{}
		lines = append(lines, line)
	}
	return lines
}

// event happens once.
type event struct {
	fire func()
	done <-chan struct{}
}

func newEvent() event {
	done := make(chan struct{})
	return event{sync.OnceFunc(func() { close(done) }), done}
}
