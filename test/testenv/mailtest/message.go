// Package mailtest gives tests a mail server on loopback: a small one in the test's own process,
// and with the integration tag, a real Mailpit.
package mailtest

import (
	"bytes"
	"mime"
	"net/mail"
	"strings"
	"testing"

	gomail "github.com/wneessen/go-mail"
)

// Message is a mail as it arrived, decoded. Its texts end their lines with LF.
type Message struct {
	// To holds the bare addresses that it was delivered to.
	To          []string
	Subject, ID string
	Text, HTML  string
	// Attachments holds the content of each file, by name.
	Attachments map[string]string
	Raw         string
}

func parse(t testing.TB, to []string, raw []byte) Message {
	t.Helper()
	m := Message{To: to, Raw: string(raw), Attachments: map[string]string{}}
	envelope, err := mail.ReadMessage(bytes.NewReader(raw))
	must(t, err)
	m.ID = envelope.Header.Get("Message-ID")
	m.Subject, err = new(mime.WordDecoder).DecodeHeader(envelope.Header.Get("Subject"))
	must(t, err)

	parsed, err := gomail.EMLToMsgFromString(m.Raw)
	must(t, err)
	for _, part := range parsed.GetParts() {
		content, err := part.GetContent()
		must(t, err)
		switch part.GetContentType() {
		case gomail.TypeTextPlain:
			m.Text = withLF(string(content))
		case gomail.TypeTextHTML:
			m.HTML = withLF(string(content))
		}
	}
	for _, file := range parsed.GetAttachments() {
		var content strings.Builder
		_, err := file.Writer(&content)
		must(t, err)
		m.Attachments[file.Name] = content.String()
	}
	return m
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("mailtest: %v", err)
	}
}
