package move

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Blocked is the error of a move that something is in the way of.
type Blocked struct{ moveplan.Blockers }

func (b Blocked) Error() string {
	var text strings.Builder
	for _, blocker := range b.Blockers {
		text.WriteString(blocker.Reason + "\n" + moveplan.Prefixed("  ", strings.Join(blocker.Commands, "\n")))
	}
	return strings.TrimSpace(text.String())
}

// failure is what an error means for the loop. Since each step is decided anew, looking again is the only retry.
type failure int

const (
	// stale: what the step was decided from has changed.
	stale failure = iota
	// busy: a rate limit or a disruption budget, which time ends.
	busy
	// flaky: the server or the network failed, perhaps only this once.
	flaky
	lasting
)

func classify(err error) failure {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		because := func(reasons ...string) bool {
			return slices.ContainsFunc(refusal.Errors, func(item googleapi.ErrorItem) bool { return slices.Contains(reasons, item.Reason) })
		}
		switch code := refusal.Code; {
		case code == http.StatusTooManyRequests || because("rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED",
			"RESOURCE_OPERATION_RATE_EXCEEDED", "resourceNotReady", "RESOURCE_NOT_READY"):
			return busy
		case code == http.StatusConflict || code == http.StatusPreconditionFailed:
			return stale
		case code >= http.StatusInternalServerError:
			return flaky
		}
		return lasting
	}
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errChanged) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err):
		return stale
	case apierrors.IsTooManyRequests(err):
		return busy
	case network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded) || overQuota(err) ||
		apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err):
		return flaky
	}
	return lasting
}

// overQuota is true for a moment after an object is deleted, until its ResourceQuota knows. The server gives no reason for it but the text.
func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// passed reports whether a write got as far as a dry run can, beside the object whose place it will take.
func (w Write) passed(err error) bool {
	return err == nil || w.DryRun && w.Method == Create && (apierrors.IsAlreadyExists(err) || overQuota(err))
}
