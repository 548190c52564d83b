package gcp_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
)

func TestCloudRunWaitsForItsNetwork(t *testing.T) {
	for execution, want := range map[string]inventory.State{"": inventory.Failed, "nightly-x7": inventory.Complete} {
		t.Setenv("CLOUD_RUN_EXECUTION", execution)
		var dials atomic.Int32
		slow := gcp.Options{}.WithDial(func(ctx context.Context, network, address string) (net.Conn, error) {
			if dials.Add(1) <= 12 {
				return nil, &net.OpError{Op: "dial", Net: network, Err: os.ErrDeadlineExceeded}
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		})
		if got := readOf(newShop(t).read(t, slow).Clusters["main"].Reads, inventory.Pods); got.State != want {
			t.Errorf("execution %q: %+v, want %s", execution, got, want)
		}
	}
}

func TestTheGatewayIsGrantedOnTheFleetsProject(t *testing.T) {
	s := newShop(t)
	s.Register("global")
	s.API.Fleet.Membership = strings.Replace(s.API.Fleet.Membership, s.Project.Number(), "fleet-host", 1)
	denied := answering(t, http.StatusForbidden, `{"error": {"message": "denied"}}`)
	options := gcp.Options{Routes: []string{"gateway"}, Endpoints: gcp.Endpoints{ConnectGateway: denied}}
	read := readOf(s.read(t, options).Clusters["main"].Reads, inventory.Pods)
	if !strings.HasPrefix(read.Command, "gcloud projects add-iam-policy-binding fleet-host ") {
		t.Errorf("read = %+v", read)
	}
}

func TestDisabledBillingHasItsOwnRemedy(t *testing.T) {
	unpaid := answering(t, http.StatusForbidden, `{"error": {"message": "This API method requires billing to be enabled.",
		"errors": [{"reason": "accessNotConfigured"}], "details": [{"reason": "BILLING_DISABLED"}]}}`)
	p := newShop(t).read(t, gcp.Options{Endpoints: gcp.Endpoints{Container: unpaid}}).Projects["shop"]
	if read := readOf(p.Reads, inventory.Clusters); read.State != inventory.Failed || !strings.Contains(read.Remedy, "billing account") {
		t.Errorf("read = %+v", read)
	}
}

func TestAUsersQuotaProjectIsSent(t *testing.T) {
	issuer := answering(t, http.StatusOK, fmt.Sprintf(`{"access_token": %q, "expires_in": 3600}`, double.Token))
	file := fmt.Appendf(nil, `{"type": "authorized_user", "refresh_token": "r", "token_uri": %q, "quota_project_id": "mine"}`, issuer)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", write(t, "adc.json", file))
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	var sent atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent.Add(1); r.Header.Get("X-Goog-User-Project") != "mine" {
			t.Errorf("%s has the headers %v", r.URL.Path, r.Header)
		}
		_, _ = fmt.Fprint(w, "{}")
	}))
	defer api.Close()
	options := gcp.Options{Projects: []string{"shop"}, Endpoints: gcp.Endpoints{Container: api.URL, ResourceManager: api.URL}}
	walk(t, must(gcp.Live(t.Context(), must(gcp.Credentials{}.TokenSource(t.Context())), options)))
	if sent.Load() == 0 {
		t.Error("nothing was asked")
	}
}

func TestAnOptionalPermissionThatIsMissingIsAGapAndNoFailure(t *testing.T) {
	s := newShop(t)
	s.google.Deny("", "container.networkPolicies.list")
	options := gcp.Options{Sources: append(allSources(), inventory.NetworkPolicies)}
	w := s.read(t, options)
	read := readOf(w.Clusters["main"].Reads, inventory.NetworkPolicies)
	if w.failures() != nil || read.State != inventory.Unlisted || !strings.Contains(read.Reason, "container.networkPolicies.list") {
		t.Errorf("read = %+v, failures %q", read, w.failures())
	}
	if _, problems := s.reader(t, options).Diagnose(t.Context()); len(problems) != 1 {
		t.Errorf("doctor finds %+v", problems)
	}
}
