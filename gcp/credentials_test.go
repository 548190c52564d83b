package gcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
)

func write(t *testing.T, name string, text []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestDefaultCredentialsThenImpersonation(t *testing.T) {
	s := newShop(t)
	issuer := answering(t, 200, fmt.Sprintf(`{"access_token": %q, "expires_in": 3600}`, double.Token))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", write(t, "adc.json", fmt.Appendf(nil, `{"type": "authorized_user", "refresh_token": "r", "token_uri": %q}`, issuer)))
	auditor := s.Project.Account("auditor").Email
	tokens := must(gcp.Credentials{Impersonate: auditor, IAMCredentialsEndpoint: s.google.URL}.TokenSource(t.Context()))
	options := gcp.Options{Projects: []string{"shop"}, Backoff: time.Microsecond, Endpoints: gcp.Endpoints{Container: s.google.URL, ResourceManager: s.google.URL}}

	s.google.Deny("", "iam.serviceAccounts.getAccessToken")
	_, problems := must(gcp.Live(t.Context(), tokens, options)).Diagnose(t.Context())
	if len(problems) != 1 || !strings.Contains(problems[0].Command, auditor+` --member="$AUDITOR" --role=roles/iam.serviceAccountTokenCreator`) {
		t.Errorf("problems: %+v", problems)
	}

	s.google.Restore()
	s.google.ResetRequests()
	if failures := walk(t, must(gcp.Live(t.Context(), tokens, options))).failures(); failures != nil {
		t.Fatal(failures)
	}
	if asItself := s.count(func(r double.Request) bool { return r.Caller != auditor }); asItself != 1 {
		t.Errorf("%d requests were not made as %s, want only the one for its token", asItself, auditor)
	}
}

func TestKubeconfig(t *testing.T) {
	s := newShop(t)
	text := s.google.Kubeconfig(s.Cluster)
	for name, saved := range map[string][]byte{"UTF-8": text, "UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text))} {
		w := walk(t, must(gcp.FromKubeconfig(write(t, "config", saved), "", gcp.Options{Sources: allSources()})))
		c := w.Clusters["main"]
		if c.Key.String() != s.Key() || len(c.Pods) != 1 || c.GKE != nil || w.failures() != nil || readOf(c.Project.Reads, inventory.Disks).State != inventory.Unlisted {
			t.Errorf("%s: %+v, failures %q", name, c, w.failures())
		}
	}
	if calls := s.count(func(r double.Request) bool { return r.API != double.Kubernetes }); calls != 0 {
		t.Errorf("%d requests went to Google", calls)
	}

	insecure, _, _ := strings.Cut(string(text), "certificate-authority-data")
	for want, test := range map[string]struct{ text, context string }{
		`no context "other"`:     {string(text), "other"},
		"no current context":     {"", ""},
		"TLS is always verified": {insecure + "insecure-skip-tls-verify: true}}]\nusers: [{name: double, user: {token: t}}]", ""},
	} {
		_, err := gcp.FromKubeconfig(write(t, "config", []byte(test.text)), test.context, gcp.Options{})
		wantInputError(t, err, want)
	}
}
