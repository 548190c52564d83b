package mailtest

import (
	"context"
	"encoding/base64"
	"io"
	"net"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// User is the account that a server with a password knows.
const User = "fleetaudit"

// Behaviour says how a Server treats its clients. The zero value accepts everything.
type Behaviour struct {
	// Password makes clients log in as User. A wrong one is repeated in the refusal, as careless servers do.
	Password string
	// ClientName, if set, is the only name that a client may greet with.
	ClientName string
	// Reject holds the recipients that are unknown here.
	Reject []string
	// RefuseAt, HangAt and DropAt name a step that gets an error, no answer or a closed connection:
	// Greeting, Content, or a command such as "MAIL", "RCPT", "DATA" or "QUIT".
	RefuseAt, HangAt, DropAt string
	// Observe is told of each step before the server acts on it. It may block.
	Observe func(step string)
}

// The steps that are not commands.
const (
	Greeting = "greeting"
	// Content is the end of a message's data. A message that fails there is not kept.
	Content = "content"
)

// Server is a small SMTP server without TLS.
type Server struct {
	// URL is the value for email.smtp_url, with the password if the server started with one.
	URL string

	mu        sync.Mutex
	behaviour Behaviour
	arrived   []delivery
}

type delivery struct {
	to   []string
	data []byte
}

// Start starts a server that stops with the test.
func Start(t testing.TB, b Behaviour) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s := &Server{URL: smtpURL("smtp", listener.Addr().String(), b.Password), behaviour: b}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			running.Go(func() {
				s.serve(textproto.NewConn(conn))
				_ = conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return s
}

func smtpURL(scheme, address, password string) string {
	u := url.URL{Scheme: scheme, Host: address}
	if password != "" {
		u.User = url.UserPassword(User, password)
	}
	return u.String()
}

// Set changes the behaviour for the connections to come.
func (s *Server) Set(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// Messages returns all that has arrived, oldest first.
func (s *Server) Messages(t testing.TB) []Message {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var messages []Message
	for _, d := range s.arrived {
		messages = append(messages, parse(t, d.to, d.data))
	}
	return messages
}

func (s *Server) serve(conn *textproto.Conn) {
	s.mu.Lock()
	b := s.behaviour
	s.mu.Unlock()

	var to []string
	loggedIn := b.Password == ""
	for step, argument := Greeting, ""; ; {
		if b.Observe != nil {
			b.Observe(step)
		}
		reply := "250 OK"
		switch step {
		case b.HangAt:
			_, _ = io.Copy(io.Discard, conn.R)
			return
		case b.DropAt:
			return
		case b.RefuseAt:
			reply = "554 5.7.1 Refused"
		case Greeting:
			reply = "220 mailtest"
		case "EHLO", "HELO":
			if step == "EHLO" {
				reply = "250-mailtest\r\n250 AUTH PLAIN"
			}
			if b.ClientName != "" && argument != b.ClientName {
				reply = "421 4.7.0 Try again later"
			}
		case "AUTH":
			given, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(argument, "PLAIN "))
			reply = "235 Welcome"
			if loggedIn = string(given) == "\x00"+User+"\x00"+b.Password; !loggedIn {
				reply = "535 5.7.8 Bad credentials: " + argument + strings.ReplaceAll(string(given), "\x00", " ")
			}
		case "MAIL":
			if to = nil; !loggedIn {
				reply = "530 5.7.0 Log in first"
			}
		case "RCPT":
			if address := strings.Trim(strings.TrimPrefix(argument, "TO:"), "<>"); slices.Contains(b.Reject, address) {
				reply = "550 5.1.1 No such user"
			} else {
				to = append(to, address)
			}
		case "DATA":
			_ = conn.PrintfLine("354 Go on")
			data, err := conn.ReadDotBytes()
			if err != nil {
				return
			}
			step, argument = Content, strings.ReplaceAll(string(data), "\n", "\r\n")
			continue
		case Content:
			s.mu.Lock()
			s.arrived = append(s.arrived, delivery{to, []byte(argument)})
			s.mu.Unlock()
		case "QUIT":
			reply = "221 Bye"
		}
		_ = conn.PrintfLine("%s", reply) // A broken connection shows in the read.
		line, err := conn.ReadLine()
		if err != nil {
			return
		}
		step, argument, _ = strings.Cut(line, " ")
	}
}
