// Package news decides whether a recipient of mail or chat gets a message, and what in it is new to them.
// News stays news for each recipient until a message with it was delivered.
package news

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// Ledger remembers deliveries. A key holds only letters, digits and dashes.
type Ledger interface {
	// Sent and MarkSent keep a retry of a run from sending a message again.
	Sent(ctx context.Context, runID, key string) (bool, error)
	MarkSent(ctx context.Context, runID, key string) error
	// ReadState and WriteState keep what a recipient was told, from run to run. A missing state is nil.
	ReadState(ctx context.Context, key string) ([]byte, error)
	WriteState(ctx context.Context, key string, state []byte) error
}

// ErrRefused marks a message that failed only because its recipients were refused. A retry would not help.
var ErrRefused = errors.New("refused")

// Audience is the recipients of one share of a result.
type Audience struct {
	// Key names the audience within a run. Topic names its share, whoever the recipients are.
	Key, Topic string
	Recipients []string
	// Share is what they may see of Whole.
	Share, Whole *result.Result
	// OnChange sends only when there is news or an outage.
	OnChange bool
	// Send delivers r, whose news is that of these recipients, and returns those that it reached.
	Send func(ctx context.Context, to []string, r *result.Result) (reached []string, err error)
}

// recipient is one of an audience, with what they have been told.
type recipient struct {
	name string
	*state
	// keep is false when the stored state must stay as it is, because it is newer or could not be read.
	keep bool
}

// recordTimeout bounds a write to the ledger.
const recordTimeout = 10 * time.Second

// Deliver sends one message to each group of recipients who have the same news. The ledger may be nil.
func (a Audience) Deliver(ctx context.Context, ledger Ledger) error {
	if ledger == nil {
		if a.OnChange && !worthTelling(a.Share) {
			return nil
		}
		_, err := a.Send(ctx, a.Recipients, a.Share)
		return err
	}
	// When the ledger cannot say, a second copy is better than none.
	runID := a.Whole.Run.ID
	if sent, err := ledger.Sent(ctx, runID, a.Key); sent && err == nil {
		return nil
	}
	var waiting []recipient
	for _, name := range a.Recipients {
		if to := a.load(ctx, ledger, name); to.Delivered != runID {
			to.advance(a.Share, a.Whole)
			waiting = append(waiting, to)
		}
	}
	var failures []error
	reachedAny, retry := false, false
	for _, group := range digest.Group(waiting, recipient.knowledge) {
		reached, err := a.tell(ctx, group)
		reachedAny, retry = reachedAny || len(reached) > 0, retry || err != nil && !errors.Is(err, ErrRefused)
		failures = append(failures, err)
		for _, to := range group {
			if slices.Contains(reached, to.name) {
				to.delivered(a.Share)
			}
			if to.keep {
				failures = append(failures, record(ctx, func(ctx context.Context) error { return a.save(ctx, ledger, to) }))
			}
		}
	}
	if reachedAny && !retry {
		failures = append(failures, record(ctx, func(ctx context.Context) error { return ledger.MarkSent(ctx, runID, a.Key) }))
	}
	return errors.Join(failures...)
}

func (a Audience) tell(ctx context.Context, group []recipient) (reached []string, err error) {
	r := group[0].mark(a.Share)
	if a.OnChange && !worthTelling(r) && !group[0].behind(r) {
		return nil, nil
	}
	return a.Send(ctx, digest.Each(group, func(to recipient) string { return to.name }), r)
}

// worthTelling reports whether a result holds an outage, or news of medium severity or above.
func worthTelling(r *result.Result) bool {
	d := digest.Of(r)
	return len(d.Sections[result.BrokenNow].Entries)+len(d.ResolvedEntries) > 0 ||
		slices.ContainsFunc(d.Entries(), func(e *digest.Entry) bool {
			return (e.News() || e.NewCause != nil) && e.Severity.AtLeast(result.Medium)
		}) ||
		slices.ContainsFunc(r.Coverage, func(row result.Coverage) bool { return row.New })
}

func (a Audience) load(ctx context.Context, ledger Ledger, name string) recipient {
	data, err := ledger.ReadState(ctx, a.stateKey(name))
	stored := new(state)
	switch {
	case err != nil:
		return recipient{name, firstState(a.Share), false}
	case json.Unmarshal(data, stored) != nil || stored.Told == nil:
		return recipient{name, firstState(a.Share), true}
	case stored.AsOf.After(a.Whole.Run.AsOf):
		return recipient{name, stateBefore(a.Share), false}
	}
	return recipient{name, stored, true}
}

func (a Audience) save(ctx context.Context, ledger Ledger, to recipient) error {
	data, err := json.Marshal(to.state)
	if err != nil {
		return err
	}
	return ledger.WriteState(ctx, a.stateKey(to.name), data)
}

func (a Audience) stateKey(name string) string {
	return "told-" + Fingerprint([]string{a.Topic}, []string{name})
}

// record writes to the ledger even if the run is being stopped, since the message may be out.
func record(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if err := write(ctx); err != nil {
		return fmt.Errorf("recording what was sent: %w", err)
	}
	return nil
}

// Fingerprint hashes sets of strings, for a key that shows neither addresses nor secrets.
func Fingerprint(sets ...[]string) string {
	var text []byte
	for _, set := range sets {
		text = fmt.Appendf(text, "%q", slices.Sorted(slices.Values(set)))
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:12])
}

// Links holds the addresses that a message points to. Each may be empty.
type Links struct{ Report, Dashboard string }
