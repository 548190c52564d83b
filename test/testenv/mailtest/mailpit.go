//go:build integration

package mailtest

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// MailpitOptions says what a Mailpit asks of its clients.
type MailpitOptions struct {
	// STARTTLS requires it, and TLS requires an encrypted connection from the start (smtps).
	STARTTLS, TLS bool
	// Password makes clients log in as User.
	Password string
}

// Mailpit is a real mail server.
type Mailpit struct {
	// URL is the value for email.smtp_url, with the password if there is one.
	URL string
	// CAFile holds the certificate, which is the same for every Mailpit. SSL_CERT_FILE makes a Go process
	// trust it, when set before the process first verifies a certificate.
	CAFile string

	api string
}

// StartMailpit starts the mailpit on PATH, which stops with the test.
func StartMailpit(t testing.TB, o MailpitOptions) *Mailpit {
	t.Helper()
	dir := t.TempDir()
	smtp, api := freeAddresses(t)
	m := &Mailpit{api: "http://" + api}
	args := []string{"--smtp", smtp, "--listen", api, "--database", filepath.Join(dir, "mail.db"), "--disable-version-check", "--smtp-disable-rdns"}

	scheme := "smtp"
	if o.STARTTLS || o.TLS {
		var keyFile string
		m.CAFile, keyFile = writeCertificate(t, dir)
		require := "--smtp-require-starttls"
		if o.TLS {
			scheme, require = "smtps", "--smtp-require-tls"
		}
		args = append(args, "--smtp-tls-cert", m.CAFile, "--smtp-tls-key", keyFile, require)
	}
	if o.Password != "" {
		args = append(args, "--smtp-auth-file", writeFile(t, dir, "passwords", []byte(User+":"+o.Password+"\n")))
		if m.CAFile == "" {
			args = append(args, "--smtp-auth-allow-insecure")
		}
	}
	m.URL = smtpURL(scheme, smtp, o.Password)

	command := exec.CommandContext(t.Context(), "mailpit", args...)
	command.Env = []string{} // It would take settings from MP_ variables.
	command.Stdout, command.Stderr = t.Output(), t.Output()
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	awaitListener(t, smtp)
	awaitListener(t, api)
	return m
}

// Messages returns all that has arrived, oldest first, as Mailpit itself decodes it.
func (m *Mailpit) Messages(t testing.TB) []Message {
	t.Helper()
	var list struct{ Messages []struct{ ID string } }
	must(t, json.Unmarshal(m.get(t, "messages?limit=1000"), &list))
	var messages []Message
	for _, item := range slices.Backward(list.Messages) {
		var got struct {
			MessageID, Subject, Text, HTML string
			To                             []struct{ Address string }
			Attachments                    []struct{ PartID, FileName string }
		}
		path := "message/" + item.ID
		must(t, json.Unmarshal(m.get(t, path), &got))
		message := Message{
			Subject: got.Subject, ID: "<" + got.MessageID + ">", Text: withLF(got.Text), HTML: withLF(got.HTML),
			Attachments: map[string]string{}, Raw: string(m.get(t, path+"/raw")),
		}
		for _, to := range got.To {
			message.To = append(message.To, to.Address)
		}
		for _, file := range got.Attachments {
			message.Attachments[file.FileName] = string(m.get(t, path+"/part/"+file.PartID))
		}
		messages = append(messages, message)
	}
	return messages
}

func (m *Mailpit) get(t testing.TB, path string) []byte {
	t.Helper()
	response, err := http.Get(m.api + "/api/v1/" + path)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		must(t, fmt.Errorf("%s: %s: %s", path, response.Status, body))
	}
	return body
}

// writeCertificate writes the standard library's test certificate, which is valid for 127.0.0.1.
func writeCertificate(t testing.TB, dir string) (certFile, keyFile string) {
	t.Helper()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	return writeFile(t, dir, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		writeFile(t, dir, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func writeFile(t testing.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func freeAddresses(t testing.TB) (string, string) {
	t.Helper()
	var addresses [2]string
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer func() { _ = listener.Close() }() // Held until both are known, so that they differ.
		addresses[i] = listener.Addr().String()
	}
	return addresses[0], addresses[1]
}

func awaitListener(t testing.TB, address string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
			return
		}
		if time.Now().After(deadline) {
			must(t, err)
		}
	}
}
