package mail

import (
	"bytes"
	_ "embed" // for the templates
	"errors"
	htmltemplate "html/template"
	"mime/quotedprintable"
	"strings"
	texttemplate "text/template"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/report/news"
)

const (
	// bodyBytes bounds both parts together, as they are sent. Gmail clips a mail at 102 KB.
	bodyBytes = 95_000
	// listEntries is the most that a list shows, and fieldLength the most characters of one text.
	listEntries = 24
	fieldLength = 400
)

var (
	//go:embed body.txt
	textTemplate string
	//go:embed body.html
	htmlTemplate string
)

// body is what both templates read.
type body struct {
	*digest.Digest
	Links news.Links
	Lists []list
	// Footnotes counts what only the attachment shows.
	Footnotes string
}

// renderBody writes the text and the HTML part, with as many entries as fit.
func (l letter) renderBody(d *digest.Digest) (text, html string, err error) {
	funcs := map[string]any{"text": func(s string) string { return digest.Clip(s, fieldLength) }}
	plain, textErr := texttemplate.New("text").Funcs(funcs).Parse(textTemplate)
	rich, htmlErr := htmltemplate.New("html").Funcs(funcs).Parse(htmlTemplate)
	if err := errors.Join(textErr, htmlErr); err != nil {
		return "", "", err
	}
	for limit := listEntries; ; limit /= 2 {
		b := body{Digest: d, Links: l.links, Lists: l.lists(d, limit), Footnotes: footnotes(d)}
		var textPart, htmlPart strings.Builder
		if err := errors.Join(plain.Execute(&textPart, b), rich.Execute(&htmlPart, b)); err != nil {
			return "", "", err
		}
		if text, html = textPart.String(), htmlPart.String(); limit == 0 || encodedSize(text+html) <= bodyBytes {
			return text, html, nil
		}
	}
}

func encodedSize(s string) int {
	var encoded bytes.Buffer
	w := quotedprintable.NewWriter(&encoded)
	_, _ = w.Write([]byte(s)) // A buffer takes all.
	_ = w.Close()
	return encoded.Len()
}

func footnotes(d *digest.Digest) string {
	footnote := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return digest.Count(n, "finding") + " " + what
	}
	return digest.Join(", ", footnote(len(d.Sections[result.ForInformation].Entries), "for information"),
		footnote(len(d.Suppressed), "suppressed"), footnote(len(d.Gone), "no longer seen"))
}
