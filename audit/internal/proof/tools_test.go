//go:build integration

package proof

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/move"
	"github.com/fleetaudit/fleetaudit/move/gce"
	"github.com/fleetaudit/fleetaudit/move/kube"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// fault says how a call fails.
type fault string

const (
	noFault fault = ""
	// failBefore fails a call before it takes effect. FailAfter lets it take effect, and loses the reply.
	failBefore fault = "before"
	failAfter  fault = "after"
	// failOperation lets a call to Compute Engine begin an operation, which then fails.
	failOperation fault = "operation"
)

// apiCall is one request to Kubernetes or Compute Engine.
type apiCall struct{ method, url, body string }

func (c apiCall) has(words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(c.method+" "+c.url+" "+c.body, word) })
}

func (c apiCall) changes() bool {
	return c.method != http.MethodGet && !c.has("dryRun=All") && !c.has("/wait")
}

// hook sees each call before it is made, but for watches and those about the lock.
type hook func(apiCall) fault

// see puts a request back as it was.
func (h hook) see(request *http.Request) fault {
	call := apiCall{method: request.Method, url: request.URL.RequestURI()}
	if request.Body != nil {
		body, _ := io.ReadAll(request.Body)
		call.body, request.Body = string(body), io.NopCloser(bytes.NewReader(body))
	}
	if h == nil || call.has("watch=true") || call.has("limit=1") || call.has("/leases") || strings.HasPrefix(call.url, "/api/v1/namespaces?") {
		return noFault
	}
	return h(call)
}

type hooked struct {
	hook
	base http.RoundTripper
}

func (h hooked) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	switch h.see(request) {
	case noFault:
		return h.base.RoundTrip(request)
	case failAfter:
		if response, err := h.base.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	}
	return nil, errors.New("the test broke this call")
}

// serveTools starts the fake Compute Engine, and gives the plain user the mover's ClusterRole and nothing else.
func (r *rig) serveTools(t testing.TB) {
	server := httptest.NewServer(http.HandlerFunc(r.serveCompute))
	t.Cleanup(server.Close)
	r.computeURL = server.URL

	var role rbacv1.ClusterRole
	data, err := os.ReadFile("../../../deploy/clusterrole-move.yaml")
	check(t, errors.Join(err, yaml.UnmarshalStrict(data, &role)))
	_, err = r.Client.RbacV1().ClusterRoles().Create(t.Context(), &role, metav1.CreateOptions{})
	check(t, err)
	_, err = r.Client.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: testenv.User}},
	}, metav1.CreateOptions{})
	check(t, err)

	home := t.TempDir()
	r.env = []string{
		"HOME=" + home, "KUBECONFIG=" + r.kubeconfigIn(t, home), "FLEETAUDIT_ENDPOINTS_COMPUTE=" + server.URL, "FLEETAUDIT_ACCESS_TOKEN=any",
		"GOGC=off", "GOMAXPROCS=1", // These make each short run of kubectl cheaper.
	}
}

// run is the mover with its real clients, in this process, so that the test sees each call. See may be nil.
func (r *rig) run(t testing.TB, runbook string, see hook, options move.Options, confirm func() bool) (string, error) {
	_, text, _ := strings.Cut(runbook, "<<'PLAN'\n")
	plan, err := moveplan.Parse([]byte(strings.TrimSuffix(text, "PLAN\n")))
	check(t, err)
	if see != nil {
		var mu sync.Mutex
		own := see
		see = func(call apiCall) fault {
			mu.Lock()
			defer mu.Unlock()
			return own(call)
		}
	}
	id := rand.Text()
	r.runs.Store(id, see)
	defer r.runs.Delete(id)
	config := rest.CopyConfig(r.Config)
	config.BearerToken, config.WrapTransport = testenv.UserToken, func(base http.RoundTripper) http.RoundTripper { return hooked{see, base} }
	cluster, err := kube.New(config)
	check(t, err)
	cloud, err := gce.New(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: id}), r.computeURL)
	check(t, err)
	var said bytes.Buffer
	mover := move.Mover{Cluster: cluster, Cloud: cloud, Confirm: confirm, Out: &said, Identity: id, Timeout: *longestWait, Parallel: 1}
	if err = mover.Run(t.Context(), t.Context(), plan, options); err != nil {
		said.WriteString("Stopped: " + err.Error() + "\n")
	}
	return said.String(), err
}

// shell is a command of bash in a new folder, so that no run can lean on the files of another.
func (r *rig) shell(t testing.TB, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	shell := exec.CommandContext(ctx, "bash", args...)
	path := "PATH=" + filepath.Dir(testenv.Mover(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	shell.Dir, shell.Env, shell.WaitDelay = t.TempDir(), append([]string{path}, r.env...), time.Second
	return shell
}

func (r *rig) bash(t testing.TB, args ...string) (string, error) {
	output, err := r.shell(t, args...).CombinedOutput()
	return string(output), err
}
