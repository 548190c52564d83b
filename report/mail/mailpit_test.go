//go:build integration

package mail

import (
	"net/url"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/test/sample"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

func TestMailpit(t *testing.T) {
	for name, setup := range map[string]mailtest.MailpitOptions{
		"plain":                   {},
		"password on loopback":    {Password: password},
		"STARTTLS and a password": {STARTTLS: true, Password: password},
		"smtps and a password":    {TLS: true, Password: password},
	} {
		t.Run(name, func(t *testing.T) {
			mailpit := mailtest.StartMailpit(t, setup)
			t.Setenv("SSL_CERT_FILE", mailpit.CAFile)
			o, r, ledger := withTeams(mailpit.URL), sample.Night(), &memoryLedger{}
			if err := Check(t.Context(), o); err != nil {
				t.Fatal(err)
			}
			for range 2 {
				if err := Send(t.Context(), o, r, ledger); err != nil {
					t.Fatal(err)
				}
			}
			messages := mailpit.Messages(t)
			wantRecipients(t, messages, platform, shopTeam, dataTeam)
			m := messages[0]
			wantInOrder(t, m.Subject, report.Of(r).Verdict())
			wantInOrder(t, m.Text, "Broken now", "critical · worse")
			wantInOrder(t, m.HTML, "<h1", "Broken now", "critical · worse")
			if m.Attachments["report.md"] != markdown(t, r) {
				t.Errorf("the attachment is not the report: %q", m.Attachments)
			}

			if setup.Password != "" {
				wrong, err := url.Parse(mailpit.URL)
				if err != nil {
					t.Fatal(err)
				}
				wrong.User = url.UserPassword(mailtest.User, "wrong")
				wantError(t, Send(t.Context(), options(wrong.String()), r, nil), "535")
			}
			if mailpit.CAFile != "" {
				// The certificate is not for this name.
				wantError(t, Check(t.Context(), options(strings.Replace(mailpit.URL, "127.0.0.1", "localhost", 1))), "certificate")
			}
		})
	}
}
