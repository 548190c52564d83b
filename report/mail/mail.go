// Package mail sends a result by SMTP: the whole of it to one list, and each team its own share.
package mail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/news"
)

// Options says where mail goes, and when.
type Options struct {
	// SMTPURL is smtp://USER:PASSWORD@HOST:587 (STARTTLS required, except on loopback) or smtps://….
	SMTPURL string
	From    string
	// To gets the whole result. It may be empty when there are routes.
	To []string
	// OnChange sends a mail only when it tells of news or an outage.
	OnChange bool
	Routes   []Route
	Links    news.Links
	// Timeout bounds the delivery of one mail. After one timeout no more are tried. The default is 30 seconds.
	Timeout time.Duration
}

// Send mails the result to o.To and to each route. The ledger, which may be nil, keeps each recipient's news.
// A mail that fails does not stop the others, and the error names each that did.
func Send(ctx context.Context, o Options, r *result.Result, ledger news.Ledger) error {
	audiences := o.audiences()
	if len(audiences) == 0 {
		return nil
	}
	s, err := newServer(o)
	if err != nil {
		return err
	}
	read := labelsIn(r)
	var failures []error
	for _, a := range audiences {
		if err := o.sendTo(ctx, s, a, r, read, ledger); err != nil {
			failures = append(failures, fmt.Errorf("mail to %s: %w", strings.Join(a.to, ", "), err))
		}
	}
	return errors.Join(failures...)
}

// Check connects to the server and logs in. It sends nothing.
func Check(ctx context.Context, o Options) error {
	s, err := newServer(o)
	if err != nil {
		return err
	}
	return s.check(ctx)
}

func (o Options) sendTo(ctx context.Context, s *server, a audience, whole *result.Result, read *readLabels, ledger news.Ledger) error {
	share := whole
	if a.route != nil {
		t, err := a.route.team(read)
		if err != nil {
			return err
		}
		// A run of part of the fleet has nothing to say to the teams outside that part.
		if share = t.share(whole); whole.Run.Narrowed && isEmpty(share) {
			return nil
		}
	}
	return news.Audience{
		Key: a.key, Topic: a.topic, Recipients: a.to, Share: share, Whole: whole, OnChange: o.OnChange,
		Send: func(ctx context.Context, to []string, r *result.Result) ([]string, error) {
			l := letter{from: o.From, to: to, key: a.key, result: r, team: a.route != nil, links: o.Links}
			if !l.team {
				l.unrouted = o.unrouted(r, read)
			}
			message, err := l.compose()
			if err != nil {
				return nil, err
			}
			return s.deliver(ctx, message, to)
		},
	}.Deliver(ctx, ledger)
}

// audience is the recipients of one share of the result. Its route is nil when they get all of it.
type audience struct {
	to    []string
	route *Route
	// key names the audience in the ledger, and topic its share. Neither depends on the order of routes or addresses.
	key, topic string
}

func (o Options) audiences() []audience {
	var audiences []audience
	if len(o.To) > 0 {
		audiences = append(audiences, audience{to: o.To, key: "fleet-" + news.Fingerprint(o.To), topic: "fleet"})
	}
	for _, route := range o.Routes {
		conditions := [][]string{route.Projects, {route.ProjectLabel}, {route.NamespaceLabel}}
		key := "route-" + news.Fingerprint(slices.Concat([][]string{route.To}, conditions)...)
		if !slices.ContainsFunc(audiences, func(a audience) bool { return a.key == key }) {
			audiences = append(audiences, audience{to: route.To, route: &route, key: key, topic: news.Fingerprint(conditions...)})
		}
	}
	return audiences
}
