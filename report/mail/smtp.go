package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/report/news"
)

const defaultTimeout = 30 * time.Second

// server is an SMTP server and the way to talk to it.
type server struct {
	host, address  string
	user, password string
	// implicitTLS is set for smtps, and startTLS says what smtp does.
	implicitTLS bool
	startTLS    gomail.TLSPolicy
	timeout     time.Duration
	// greeting is the name in EHLO. Gmail's relay refuses the default, a host name, which is localhost on Cloud Run.
	greeting string
	// hung is set once the server has let a mail time out, and hangsAtQuit once it has let the goodbye.
	// Neither is waited for twice.
	hung        error
	hangsAtQuit bool
}

func domainOf(address string) string { return address[strings.LastIndex(address, "@")+1:] }

func newServer(o Options) (*server, error) {
	u, err := url.Parse(o.SMTPURL)
	// A / ? or # in the password ends the host early. The parser's own error repeats the URL.
	if err != nil || u.Scheme != "smtp" && u.Scheme != "smtps" || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, errors.New("email.smtp_url must be smtp://HOST:587 or smtps://HOST:465, with any USER:PASSWORD before the host percent-encoded")
	}
	from, err := mail.ParseAddress(o.From)
	if err != nil {
		return nil, fmt.Errorf("email.from: %w", err)
	}
	s := &server{
		host: u.Hostname(), user: u.User.Username(),
		implicitTLS: u.Scheme == "smtps", startTLS: gomail.TLSMandatory,
		timeout: cmp.Or(o.Timeout, defaultTimeout), greeting: domainOf(from.Address),
	}
	s.password, _ = u.User.Password()
	port := "587"
	if s.implicitTLS {
		port = "465"
	}
	s.address = net.JoinHostPort(s.host, cmp.Or(u.Port(), port))
	if strings.EqualFold(s.host, "localhost") || net.ParseIP(s.host).IsLoopback() {
		s.startTLS = gomail.TLSOpportunistic
	}
	return s, nil
}

func (s *server) check(ctx context.Context) error {
	return s.session(ctx, func(*smtp.Client) error { return nil })
}

// deliver sends the message to every recipient that the server takes, so that one dead address
// does not cost the others their mail. It returns those of names, the message's To, that were reached.
func (s *server) deliver(ctx context.Context, message *gomail.Msg, names []string) (reached []string, err error) {
	from, err := message.GetSender(false)
	if err != nil {
		return nil, err
	}
	recipients, err := message.GetRecipients()
	if err != nil {
		return nil, err
	}
	var refusals []error
	err = s.session(ctx, func(client *smtp.Client) error {
		if err := client.Mail(from); err != nil {
			return fmt.Errorf("sender %s refused: %w", from, err)
		}
		var accepted []string
		for i, to := range recipients {
			err := client.Rcpt(to)
			if reply, ok := errors.AsType[*textproto.Error](err); ok {
				refusals = append(refusals, s.refusal(to, reply))
			} else if err != nil {
				return err
			} else {
				accepted = append(accepted, names[i])
			}
		}
		if accepted == nil {
			return nil
		}
		if err := writeData(client, message); err != nil {
			return err
		}
		reached = accepted
		return nil
	})
	if err != nil {
		return nil, err
	}
	return reached, errors.Join(refusals...)
}

// refusal words the server's reply about one recipient. Only a 5xx is final.
func (s *server) refusal(to string, reply *textproto.Error) error {
	text := digest.Line(s.redact(reply.Error()))
	if reply.Code < 500 {
		return fmt.Errorf("SMTP server %s: recipient %s deferred: %s", s.address, to, text)
	}
	return fmt.Errorf("SMTP server %s: recipient %s %w: %s", s.address, to, news.ErrRefused, text)
}

func writeData(client *smtp.Client, message *gomail.Msg) error {
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := message.WriteTo(data); err != nil {
		return err
	}
	return data.Close()
}

// session connects, logs in and runs talk, all within the timeout and ctx.
func (s *server) session(ctx context.Context, talk func(*smtp.Client) error) error {
	if s.hung != nil {
		return fmt.Errorf("not tried: %w", s.hung)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within %v", s.timeout))
	defer cancel()
	client, err := s.connect(ctx)
	if err == nil {
		if err = talk(client); !s.hangsAtQuit {
			_ = client.Quit() // What the server accepted stays accepted.
			s.hangsAtQuit = ctx.Err() != nil
		}
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		s.hung = fmt.Errorf("SMTP server %s: %w", s.address, context.Cause(ctx))
		return s.hung
	}
	return fmt.Errorf("SMTP server %s: %s", s.address, digest.Line(s.redact(err.Error())))
}

func (s *server) connect(ctx context.Context) (*smtp.Client, error) {
	options := []gomail.Option{
		gomail.WithTLSPolicy(s.startTLS), gomail.WithHELO(s.greeting),
		// Past the dial, go-mail heeds no context. Ours closes the connection, before go-mail's own timeout.
		gomail.WithTimeout(s.timeout + time.Minute),
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) }),
	}
	if s.implicitTLS {
		options = append(options, gomail.WithSSL())
	}
	if s.user != "" {
		// NoEnc lifts go-mail's own guard. The policy above already leaves only loopback unencrypted.
		options = append(options, gomail.WithUsername(s.user), gomail.WithPassword(s.password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc, gomail.SMTPAuthSCRAMSHA256, gomail.SMTPAuthCramMD5))
	}
	client, err := gomail.NewClient(s.host, options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// dial opens a connection that lasts as long as ctx.
func (s *server) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if s.implicitTLS {
		return tls.Client(conn, &tls.Config{ServerName: s.host, MinVersion: tls.VersionTLS12}), nil
	}
	return conn, nil
}

// redact takes the password out of a server's reply, in each form that it is sent or quoted in.
func (s *server) redact(text string) string {
	if s.password == "" {
		return text
	}
	quoted := strconv.Quote(s.password)
	for _, secret := range []string{
		base64.StdEncoding.EncodeToString([]byte("\x00" + s.user + "\x00" + s.password)),
		base64.StdEncoding.EncodeToString([]byte(s.password)),
		quoted[1 : len(quoted)-1],
		s.password,
	} {
		text = strings.ReplaceAll(text, secret, "[password]")
	}
	return text
}
