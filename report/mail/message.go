package mail

import (
	"bytes"
	"fmt"

	gomail "github.com/wneessen/go-mail"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/report/news"
)

// letter is what one mail is made from.
type letter struct {
	from string
	to   []string
	// key names the audience.
	key string
	// result holds only what the recipients may see. It is one team's share if team is set.
	result *result.Result
	team   bool
	links  news.Links
	// unrouted holds the findings that no team is told of.
	unrouted []*result.Finding
}

func (l letter) compose() (*gomail.Msg, error) {
	arrange := digest.Of
	if l.team {
		arrange = digest.OfTeam
	}
	d := arrange(l.result)
	text, html, err := l.renderBody(d)
	if err != nil {
		return nil, err
	}
	var attachment bytes.Buffer
	if err := report.Markdown(&attachment, d); err != nil {
		return nil, err
	}

	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := m.From(l.from); err != nil {
		return nil, fmt.Errorf("email.from: %w", err)
	}
	if err := m.To(l.to...); err != nil {
		return nil, err
	}
	m.Subject("fleetaudit: " + d.Verdict())
	// Should a retry send the mail again after all, the same id lets mailboxes drop the copy.
	sender := m.GetFrom()[0].Address
	m.SetMessageIDWithValue(news.Fingerprint([]string{l.result.Run.ID}, []string{l.key}, l.to, []string{sender}) + "@" + domainOf(sender))
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.SetBodyString(gomail.TypeTextPlain, text)
	m.AddAlternativeString(gomail.TypeTextHTML, html)
	m.AttachReadSeeker("report.md", bytes.NewReader(attachment.Bytes()), gomail.WithFileContentType("text/markdown; charset=UTF-8"))
	return m, nil
}
