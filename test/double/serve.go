package double

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// call is a request on its way through the fake server.
type call struct {
	Request
	google   *Google
	settings settings
	header   http.Header
	body     []byte
	// answer runs under the fleet's lock once the call has passed every check.
	answer func() reply
}

type reply struct {
	status      int
	contentType string
	body        []byte
	retryAfter  bool
}

func (g *Google) newCall(r *http.Request) *call {
	body, _ := io.ReadAll(r.Body) // A body that was cut short fails where it is decoded.
	return &call{
		Request: Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), UserAgent: r.UserAgent()},
		google:  g,
		header:  r.Header,
		body:    body,
	}
}

func (g *Google) serve(w http.ResponseWriter, r *http.Request, c *call) {
	authenticated := c.authenticate()
	logged := g.record(c)
	for _, hook := range c.settings.hooks {
		if fault := hook(c.Request); c.Fault == None && fault.AppliesTo(c.Request) {
			c.Fault = fault
		}
	}
	g.update(func() { logged.Fault = c.Fault })

	var answerAt <-chan time.Time
	if c.Fault != NeverAnswers {
		answerAt = time.After(c.settings.latency)
	}
	select {
	case <-answerAt:
	case <-r.Context().Done():
		return
	case <-g.closed:
		reset(w)
		return
	}
	if c.Fault == ResetConnection {
		reset(w)
		return
	}
	out := c.unauthenticated()
	if authenticated {
		out = c.reply()
	}
	g.update(func() { logged.Status = out.status })
	c.write(w, out)
}

func (c *call) authenticate() bool {
	token, _ := strings.CutPrefix(c.header.Get("Authorization"), "Bearer ")
	if email, ok := strings.CutPrefix(token, impersonatedToken); ok {
		c.Caller = email
		return true
	}
	return c.header.Get("Authorization") == "Bearer "+Token
}

func (g *Google) record(c *call) *Request {
	c.Page = c.cursor.page
	c.Key = strings.Join([]string{c.API, cmp.Or(c.Cluster, c.Project), c.Method, c.Path}, " ")
	for _, name := range []string{"fieldSelector", "labelSelector", "filter"} {
		if value := c.Query.Get(name); value != "" {
			c.Key += " " + value
		}
	}
	if c.Paged {
		c.Key += " page " + strconv.Itoa(c.Page)
	}
	g.lock.Lock()
	defer g.lock.Unlock()
	g.attempts[c.Key]++
	c.Attempt, c.settings = g.attempts[c.Key], g.settings
	logged := c.Request
	g.requests = append(g.requests, &logged)
	return &logged
}

func (g *Google) update(change func()) {
	g.lock.Lock()
	defer g.lock.Unlock()
	change()
}

func (c *call) reply() reply {
	c.google.fleetLock.RLock()
	defer c.google.fleetLock.RUnlock()
	switch {
	case c.Fault == ExpiredToken:
		return c.unauthenticated()
	case c.Fault == TooManyRequests:
		return c.tooManyRequests()
	case c.Fault == RateLimit:
		return c.rateLimited()
	case c.Fault == ServerError:
		return c.fail(http.StatusInternalServerError, "Internal error encountered.")
	case c.Fault == Unavailable:
		return c.fail(http.StatusServiceUnavailable, "The service is currently unavailable.")
	case c.Fault == ServiceControls:
		return c.serviceControls()
	case c.Fault == APIDisabled, c.service() != Kubernetes && covers(c.settings.disabled, c.Project, c.service()):
		return c.disabled()
	case c.Gateway && !c.settings.holds(c.Project, GatewayPermission):
		return c.deniedByGoogle(GatewayPermission)
	case c.Fault == PermissionDenied, !c.settings.holds(c.Project, c.Permission):
		return c.denied()
	case c.Fault == ExpiredContinue:
		return c.fail(http.StatusGone, "The provided continue parameter is too old to display a consistent list result. "+
			"You can start a new list without the continue parameter.")
	case c.cursor.invalid:
		return c.fail(http.StatusBadRequest, "Invalid page token.")
	}
	return c.answer()
}

// service is the API whose front door the call came through.
func (c *call) service() string {
	if c.Gateway {
		return ConnectGateway
	}
	return c.API
}

func (c *call) write(w http.ResponseWriter, out reply) {
	if out.retryAfter {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", out.contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(out.body)))
	w.WriteHeader(out.status)
	if c.Fault == CutBody {
		_, _ = w.Write(out.body[:len(out.body)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(out.body) // The client may be gone.
}

// reset ends the connection with a TCP reset or, in HTTP/2, resets the one stream.
func reset(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
