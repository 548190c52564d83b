package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Chat describes the message to a Slack or Google Chat webhook.
type Chat struct {
	// WebhookURL is a secret.
	WebhookURL string `mapstructure:"webhook_url"`
	// When is always or change. Empty means the same as for email.
	When string `mapstructure:"when"`
}

// Links holds the addresses that mail and chat messages point to.
type Links struct {
	Report    string `mapstructure:"report"`
	Dashboard string `mapstructure:"dashboard"`
}

// Mails reports whether anyone gets mail.
func (e *Email) Mails() bool { return len(e.To)+len(e.Routes) > 0 }

// CanSend says what is missing to send mail. Load does not ask, because the server's URL holds a password,
// and commands that send nothing read the same file.
func (e *Email) CanSend() error {
	var p problems
	p.require(!e.Mails() || e.SMTPURL != "", "email.smtp_url", "is needed to send mail")
	return errors.Join(p...)
}

func (c *Config) settleDelivery(p *problems) {
	p.optional("chat.webhook_url", &c.Chat.WebhookURL, webhookURL)
	p.optional("chat.when", &c.Chat.When, oneOf("always", "change"))
	p.optional("links.report", &c.Links.Report, link)
	p.optional("links.dashboard", &c.Links.Dashboard, link)
	p.list("bigquery.namespace_labels", &c.BigQuery.NamespaceLabels, labelKey)
}

// webhookURL does not repeat the text, which is a secret.
func webhookURL(text string) (string, error) {
	u, ok := webURL(text)
	if !ok || u.Scheme == "http" && !strings.EqualFold(u.Hostname(), "localhost") && !net.ParseIP(u.Hostname()).IsLoopback() {
		return "", errors.New("must be the https:// address of a Slack or Google Chat webhook")
	}
	return text, nil
}

func link(text string) (string, error) {
	if _, ok := webURL(text); !ok {
		return "", fmt.Errorf("%s is not a web address, such as https://example.com/report.html", quote(text))
	}
	return text, nil
}

// webURL refuses the characters that would end a link in mail or chat.
func webURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil && !strings.ContainsAny(text, ` <>|"`)
}

func labelKey(text string) (string, error) {
	if len(validation.IsQualifiedName(text)) > 0 {
		return "", fmt.Errorf("%s is not a label's key, such as team", quote(text))
	}
	return text, nil
}
