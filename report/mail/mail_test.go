package mail

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	gomail "github.com/wneessen/go-mail"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

const (
	platform = "platform@example.com"
	shopTeam = "shop@example.com"
	dataTeam = "data@example.com"
	password = `p@ss/w"rd%1`
)

func options(url string) Options {
	return Options{SMTPURL: url, From: "Fleet audit <audit@example.com>", To: []string{platform}}
}

func withTeams(url string) Options {
	o := options(url)
	o.Routes = []Route{{To: []string{shopTeam}, Projects: []string{"shop-*"}}, {To: []string{dataTeam}, ProjectLabel: "team=data"}}
	return o
}

// sent returns what arrives when a result is sent, to the top-level list or else to the route alone.
func sent(t *testing.T, r *result.Result, onChange bool, routes ...Route) []mailtest.Message {
	t.Helper()
	server := mailtest.Start(t, mailtest.Behaviour{})
	o := options(server.URL)
	if o.OnChange = onChange; len(routes) > 0 {
		o.To, o.Routes = nil, routes
	}
	if err := Send(t.Context(), o, r, nil); err != nil {
		t.Fatal(err)
	}
	return server.Messages(t)
}

func only(t *testing.T, messages []mailtest.Message) mailtest.Message {
	t.Helper()
	if len(messages) != 1 {
		t.Fatalf("%d mails arrived, want 1", len(messages))
	}
	return messages[0]
}

func wantRecipients(t *testing.T, messages []mailtest.Message, want ...string) {
	t.Helper()
	var got []string
	for _, m := range messages {
		got = append(got, strings.Join(m.To, " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("recipients of each mail (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

type memoryLedger struct {
	keys              []string
	states            map[string][]byte
	readErr, writeErr error
}

func (l *memoryLedger) ReadState(_ context.Context, key string) ([]byte, error) {
	return l.states[key], l.readErr
}

func (l *memoryLedger) WriteState(_ context.Context, key string, state []byte) error {
	if l.states == nil {
		l.states = map[string][]byte{}
	}
	l.states[key] = state
	return l.writeErr
}

func (l *memoryLedger) Sent(_ context.Context, runID, key string) (bool, error) {
	return slices.Contains(l.keys, runID+"/"+key), l.readErr
}

func (l *memoryLedger) MarkSent(_ context.Context, runID, key string) error {
	l.keys = append(l.keys, runID+"/"+key)
	return l.writeErr
}

func TestOnChange(t *testing.T) {
	finding := func(edit func(*result.Finding)) func(*result.Result) {
		return func(r *result.Result) {
			r.Findings = []result.Finding{sample.Ongoing(sample.Finding(sample.Shop, "orders", "pg"))}
			edit(&r.Findings[0])
		}
	}
	one := []result.Finding{sample.Finding(sample.Shop, "orders", "pg")}
	gap := func(isNew bool) func(*result.Result) {
		return func(r *result.Result) {
			r.Coverage = []result.Coverage{{Place: sample.Shop, Source: "kubernetes/pods", Status: result.Failed, Gap: true, New: isNew}}
		}
	}
	for name, test := range map[string]struct {
		edit  func(*result.Result)
		mails int
	}{
		"outage":           {finding(func(f *result.Finding) { f.BrokenNow = true }), 1},
		"outage, not seen": {finding(func(f *result.Finding) { f.BrokenNow, f.NotSeen = true, true }), 1},
		"nothing":          {func(*result.Result) {}, 0},
		"ongoing":          {finding(func(*result.Finding) {}), 0},
		"not seen":         {finding(func(f *result.Finding) { f.NotSeen = true }), 0},
		"new medium":       {finding(func(f *result.Finding) { f.Status, f.Severity = result.New, result.Medium }), 1},
		"new low":          {finding(func(f *result.Finding) { f.Status, f.Severity = result.New, result.Low }), 0},
		"worse":            {finding(func(f *result.Finding) { f.Was = result.Low }), 1},
		"worse, but low":   {finding(func(f *result.Finding) { f.Was, f.Severity = result.Info, result.Low }), 0},
		"resolved":         {func(r *result.Result) { r.Resolved = one }, 1},
		"suppressed":       {func(r *result.Result) { r.Suppressed = one }, 0},
		"gone":             {func(r *result.Result) { r.Gone = one }, 0},
		"old gap":          {gap(false), 0},
		"new gap":          {gap(true), 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := sample.Clean()
			test.edit(r)
			got := [3]int{len(sent(t, r, true)), len(sent(t, r, false)), len(sent(t, r, true, Route{To: []string{dataTeam}, Projects: []string{"data-*"}}))}
			if want := [3]int{test.mails, 1, 0}; got != want {
				t.Errorf("mails on change, always, and on change to another team: got %v, want %v", got, want)
			}
		})
	}
}

func TestRetrySendsOnlyWhatFailed(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{Reject: []string{shopTeam}})
	o, ledger := withTeams(server.URL), &memoryLedger{}
	wantError(t, Send(t.Context(), o, sample.Night(), ledger), "mail to "+shopTeam)
	wantRecipients(t, server.Messages(t), platform, dataTeam)

	server.Set(mailtest.Behaviour{})
	slices.Reverse(o.Routes)
	for range 2 {
		if err := Send(t.Context(), o, sample.Night(), ledger); err != nil {
			t.Fatal(err)
		}
		wantRecipients(t, server.Messages(t), platform, dataTeam, shopTeam)
	}
}

// The keys are stored, so a retry by a later version has to find them.
func TestLedgerKeysAreStable(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{})
	o, ledger := withTeams(server.URL), &memoryLedger{}
	o.Routes = append(o.Routes, o.Routes[0])
	if err := Send(t.Context(), o, sample.Clean(), ledger); err != nil {
		t.Fatal(err)
	}
	want := []string{"night-2/fleet-6b8897ed57b116405440f1da", "night-2/route-3cdf5893430f198413368c13", "night-2/route-c885692601e6048fb79b140a"}
	if diff := cmp.Diff(want, ledger.keys); diff != "" {
		t.Errorf("keys (-want +got):\n%s", diff)
	}
}

func TestMessageIDFollowsRunAndAudience(t *testing.T) {
	next := sample.Night()
	next.Run.ID = "night-3"
	id := only(t, sent(t, sample.Night(), false)).ID
	if again := only(t, sent(t, sample.Night(), false)).ID; again != id || !regexp.MustCompile(`^<\w+@example\.com>$`).MatchString(id) {
		t.Errorf("the same mail has the ids %s and %s", id, again)
	}
	if only(t, sent(t, next, false)).ID == id || only(t, sent(t, sample.Night(), false, Route{To: []string{platform}, Projects: []string{"*"}})).ID == id {
		t.Errorf("another mail has the id %s too", id)
	}
}

func TestBrokenLedgerLosesNoMail(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{})
	broken := errors.New("bucket is down")
	if err := Send(t.Context(), options(server.URL), sample.Night(), &memoryLedger{readErr: broken}); err != nil {
		t.Error(err)
	}
	wantError(t, Send(t.Context(), withTeams(server.URL), sample.Night(), &memoryLedger{readErr: broken, writeErr: broken}), "recording what was sent")
	wantRecipients(t, server.Messages(t), platform, platform, shopTeam, dataTeam)
}

func TestDeadAddressDoesNotCostTheListItsMail(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{Reject: []string{"left@example.com"}})
	o, ledger := options(server.URL), &memoryLedger{}
	o.To = []string{"left@example.com", "Platform team <" + platform + ">"}
	wantError(t, Send(t.Context(), o, sample.Night(), ledger), "<left@example.com> refused")
	if err := Send(t.Context(), o, sample.Night(), ledger); err != nil {
		t.Error(err)
	}
	wantRecipients(t, server.Messages(t), platform)
}

func TestRefusedAddressKeepsItsNews(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{Reject: []string{shopTeam}})
	o, ledger, r := options(server.URL), &memoryLedger{}, sample.Clean()
	o.To, o.OnChange = []string{platform, shopTeam}, true
	r.Findings = []result.Finding{sample.Finding(sample.Shop, "orders", "pg")}
	wantError(t, Send(t.Context(), o, r, ledger), "refused")

	server.Set(mailtest.Behaviour{})
	r.Run.ID, r.Findings[0].Status = "night-3", result.Ongoing
	if err := Send(t.Context(), o, r, ledger); err != nil {
		t.Fatal(err)
	}
	wantRecipients(t, server.Messages(t), platform, shopTeam)
	wantInOrder(t, server.Messages(t)[1].Subject, "1 new")
}

func TestHangingServerCostsOneTimeout(t *testing.T) {
	for step, mails := range map[string]int{mailtest.Greeting: 0, "QUIT": 3} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			var hangs atomic.Int32
			server := mailtest.Start(t, mailtest.Behaviour{HangAt: step, Observe: func(at string) {
				if at == step {
					hangs.Add(1)
				}
			}})
			o := withTeams(server.URL)
			o.Timeout = 2 * time.Second
			err := Send(t.Context(), o, sample.Clean(), nil)
			if got := len(server.Messages(t)); hangs.Load() != 1 || got != mails || (err == nil) != (mails > 0) {
				t.Errorf("%d waits, %d mails and error %v; want one wait and %d mails", hangs.Load(), got, err, mails)
			}
		})
	}
}

func TestGreetsWithTheSendersDomain(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{ClientName: "example.com"})
	if err := Check(t.Context(), options(server.URL)); err != nil {
		t.Error(err)
	}
	o := options(server.URL)
	o.From = "audit@localhost"
	wantError(t, Check(t.Context(), o), "421")
}

func TestFailureAtEachStep(t *testing.T) {
	for _, step := range []string{mailtest.Greeting, "EHLO", "AUTH", "MAIL", "RCPT", "DATA", mailtest.Content, "QUIT"} {
		for how, b := range map[string]mailtest.Behaviour{"refused": {RefuseAt: step}, "dropped": {DropAt: step}, "hung": {HangAt: step}} {
			t.Run(how+" at "+step, func(t *testing.T) {
				t.Parallel()
				b.Password = password
				server := mailtest.Start(t, b)
				o, ledger := options(server.URL), &memoryLedger{}
				if how == "hung" {
					o.Timeout = 50 * time.Millisecond
					if step == "QUIT" {
						o.Timeout = 2 * time.Second // The mail must get through first.
					}
				}
				err := Send(t.Context(), o, sample.Clean(), ledger)
				delivered := step == "QUIT"
				if (err == nil) != delivered || (len(ledger.keys) == 1) != delivered || (len(server.Messages(t)) == 1) != delivered {
					t.Errorf("error %v, ledger %v; want delivered: %v", err, ledger.keys, delivered)
				}
				if how == "hung" && !delivered {
					wantError(t, err, "no answer within 50ms")
				}
			})
		}
	}
}

func TestContextEndsAHungDelivery(t *testing.T) {
	o := options(mailtest.Start(t, mailtest.Behaviour{HangAt: "MAIL"}).URL)
	o.Timeout = time.Hour
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := Send(ctx, o, sample.Clean(), nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestCheckLogsInAndSendsNothing(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{Password: password})
	if err := Check(t.Context(), options(server.URL)); err != nil {
		t.Error(err)
	}
	server.Set(mailtest.Behaviour{Password: "another"})
	wantError(t, Check(t.Context(), options(server.URL)), "535")
	wantRecipients(t, server.Messages(t))
}

func TestPasswordReachesNoError(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{Password: password})
	server.Set(mailtest.Behaviour{Password: "another"})
	address := server.URL[strings.LastIndex(server.URL, "@"):]
	for _, url := range []string{server.URL, "smtp://user:" + password + address, "http://user:p%40ss" + address, "user:p@ss" + address} {
		for _, err := range []error{Send(t.Context(), options(url), sample.Clean(), nil), Check(t.Context(), options(url))} {
			if err == nil {
				t.Fatalf("%s: no error", url)
			}
			for _, secret := range []string{"p@ss", "p%40ss", base64.StdEncoding.EncodeToString([]byte("\x00" + mailtest.User + "\x00" + password))} {
				if strings.Contains(err.Error(), secret) {
					t.Errorf("the password is in %q", err)
				}
			}
		}
	}
}

func TestServerURL(t *testing.T) {
	type way struct {
		Address     string
		ImplicitTLS bool
		StartTLS    gomail.TLSPolicy
	}
	for url, want := range map[string]way{
		"smtp://mail.example.com":      {"mail.example.com:587", false, gomail.TLSMandatory},
		"SMTP://mail.example.com:25/":  {"mail.example.com:25", false, gomail.TLSMandatory},
		"smtps://u:p@mail.example.com": {"mail.example.com:465", true, gomail.TLSMandatory},
		"smtp://localhost.example.com": {"localhost.example.com:587", false, gomail.TLSMandatory},
		"smtp://192.0.2.1":             {"192.0.2.1:587", false, gomail.TLSMandatory},
		"smtp://localhost:1025":        {"localhost:1025", false, gomail.TLSOpportunistic},
		"smtp://[::1]:1025":            {"[::1]:1025", false, gomail.TLSOpportunistic},
	} {
		s, err := newServer(options(url))
		if err != nil {
			t.Fatal(err)
		}
		if got := (way{s.address, s.implicitTLS, s.startTLS}); got != want {
			t.Errorf("%s: got %v, want %v", url, got, want)
		}
	}
}

func TestRemoteServerMustOfferSTARTTLS(t *testing.T) {
	s, err := newServer(options("smtp://user:secret@mail.example.com"))
	if err != nil {
		t.Fatal(err)
	}
	// The connection goes to the test's own server, under the remote one's rules.
	s.address = strings.TrimPrefix(mailtest.Start(t, mailtest.Behaviour{}).URL, "smtp://")
	wantError(t, s.check(t.Context()), "does not support STARTTLS")
}
