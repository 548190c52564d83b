//go:build integration

package proof

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// fault says how a call of kubectl or gcloud fails.
type fault string

const (
	noFault fault = ""
	// failBefore fails a call before it takes effect. FailAfter lets it take effect, and loses the reply.
	failBefore fault = "before"
	failAfter  fault = "after"
)

// toolCall is one call of kubectl or gcloud. Its first argument is the tool, and place says where the script makes it.
type toolCall struct {
	args  []string
	place string
}

func (c toolCall) has(words ...string) bool {
	line := strings.Join(c.args, " ")
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
}

func (c toolCall) changes() bool {
	reads := []string{"get", "list", "describe", "--dry-run=server"}
	return !slices.ContainsFunc(c.args, func(word string) bool { return slices.Contains(reads, word) || strings.HasSuffix(word, "?dryRun=All") })
}

// hook sees each call before it is made.
type hook func(toolCall) fault

// serveTools answers the kubectl and gcloud of testdata/tools.sh.
func (r *rig) serveTools(t *testing.T) {
	tools, err := filepath.Abs("testdata/tools.sh")
	check(t, err)
	home := t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r.env = []string{
		"HOME=" + home, "KUBECONFIG=" + r.kubeconfigIn(t, home), "PATH=" + os.Getenv("PATH"),
		"BASH_ENV=" + tools, "RIG_PORT=" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		"POLL=1", "TIMEOUT=" + strconv.Itoa(int(patience.Seconds())),
		"GOGC=off", "GOMAXPROCS=1", // These make each short run of kubectl cheaper.
	}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go r.answer(t.Context(), connection)
		}
	}()
}

func (r *rig) answer(ctx context.Context, connection net.Conn) {
	defer func() { _ = connection.Close() }()
	reader := bufio.NewReader(connection)
	next := func() string {
		word, _ := reader.ReadString(0) // A caller that is gone needs no answer.
		return strings.TrimSuffix(word, "\x00")
	}
	run, _ := r.runs.Load(next())
	place := next()
	count, _ := strconv.Atoi(next())
	call := make([]string, count)
	for i := range call {
		call[i] = next()
	}
	verdict, text, how := "fail", "the test broke this call", noFault
	if see, ok := run.(hook); ok && see != nil {
		how = see(toolCall{call, place})
	}
	namespace, targets, reads := readsAsJSON(toolCall{args: call})
	if reads {
		r.locked(func() { reads = !r.tenant(strings.TrimPrefix(call[2], "--namespace=")).realReads })
	}
	switch {
	case how == failBefore:
	case reads && how == noFault:
		var err error
		if text, err = r.get(ctx, namespace, targets); err != nil {
			text = err.Error()
		} else {
			verdict = "print"
		}
	case call[0] == "kubectl" && how == failAfter:
		verdict = "run-and-fail"
	case call[0] == "kubectl":
		verdict = "run"
	default:
		r.locked(func() {
			if output, err := r.cloud.gcloud(call[1:], how == failAfter); err != nil {
				text = "ERROR: " + err.Error()
			} else if how == noFault {
				verdict, text = "print", output
			}
		})
	}
	_, _ = fmt.Fprintf(connection, "%s\n%s", verdict, text)
}

// bash runs in a new folder, so that no run can lean on the files of another. See may be nil.
func (r *rig) bash(t *testing.T, see hook, args ...string) (string, error) {
	id := rand.Text()
	r.runs.Store(id, see)
	defer r.runs.Delete(id)
	ctx, cancel := context.WithTimeout(t.Context(), 10*patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", args...)
	shell.Dir, shell.Env, shell.WaitDelay = t.TempDir(), append([]string{"RIG_RUN=" + id}, r.env...), time.Second
	output, err := shell.CombinedOutput()
	return string(output), err
}
