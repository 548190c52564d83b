package double

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Fault is one way in which a request can go wrong.
type Fault string

// The faults. AppliesTo says which requests each can befall.
const (
	None Fault = ""
	// TooManyRequests is a 429 with Retry-After: 1.
	TooManyRequests Fault = "too-many-requests"
	// RateLimit is Compute Engine's 403 rateLimitExceeded.
	RateLimit Fault = "rate-limit"
	// ServerError is a 500, and Unavailable a 503.
	ServerError     Fault = "server-error"
	Unavailable     Fault = "unavailable"
	ResetConnection Fault = "reset-connection"
	// CutBody sends the headers and half of the body.
	CutBody Fault = "cut-body"
	// NeverAnswers holds the request until the client gives up.
	NeverAnswers Fault = "never-answers"
	// ExpiredToken is a 401.
	ExpiredToken Fault = "expired-token"
	// ExpiredContinue is Kubernetes' 410, on a page after the first.
	ExpiredContinue Fault = "expired-continue"
	// EmptyPage puts a page with no items, and a token, before the real one.
	EmptyPage Fault = "empty-page"
	// RepeatedToken answers a page after the first with the token that asked for it.
	RepeatedToken Fault = "repeated-token"
	// MissingZones leaves the clusters of a zone out of clusters.list, and says so.
	MissingZones Fault = "missing-zones"
	// UnreachableScope leaves a zone out of one page of an aggregated list, and says so.
	UnreachableScope Fault = "unreachable-scope"
	PermissionDenied Fault = "permission-denied"
	APIDisabled      Fault = "api-disabled"
	// ServiceControls is the 403 of a VPC Service Controls perimeter.
	ServiceControls Fault = "service-controls"
)

// Faults returns every fault but None.
func Faults() []Fault {
	return []Fault{
		TooManyRequests, RateLimit, ServerError, Unavailable, ResetConnection, CutBody, NeverAnswers, ExpiredToken,
		ExpiredContinue, EmptyPage, RepeatedToken, MissingZones, UnreachableScope, PermissionDenied, APIDisabled, ServiceControls,
	}
}

// AppliesTo reports whether the real API could fail the request in this way. The fake server ignores any other fault.
func (f Fault) AppliesTo(r Request) bool {
	switch f {
	case RateLimit:
		return r.API == Compute
	case ExpiredContinue:
		return r.API == Kubernetes && r.Page > 0
	case EmptyPage:
		return r.Paged && !r.cursor.afterEmpty
	case RepeatedToken:
		return r.Page > 0
	case MissingZones:
		return r.API == Container && strings.HasSuffix(r.Path, "/clusters")
	case UnreachableScope:
		return r.API == Compute && strings.Contains(r.Path, "/aggregated/")
	case PermissionDenied:
		return r.Permission != ""
	case APIDisabled, ServiceControls:
		return r.API != Kubernetes || r.Gateway
	}
	return true
}

// Hook sees each request before it is answered, and may fail it. Hooks are called concurrently.
type Hook func(Request) Fault

// Once fails the first attempt at a request.
func Once(key string, fault Fault) Hook {
	return When(func(r Request) bool { return r.Key == key && r.Attempt == 1 }, fault)
}

// Always fails every attempt at a request.
func Always(key string, fault Fault) Hook {
	return When(func(r Request) bool { return r.Key == key }, fault)
}

// When fails every request that matches.
func When(match func(Request) bool, fault Fault) Hook {
	return func(r Request) Fault {
		if match(r) {
			return fault
		}
		return None
	}
}

// Plan fails requests at random. It decides by key and attempt, so the order of arrival changes nothing.
type Plan struct {
	Seed uint64
	// Once is the chance that an attempt fails, and ForGood the chance that every attempt at a request does.
	Once, ForGood float64
	// Faults defaults to all.
	Faults []Fault
}

// Hook is the plan as a Hook: pass plan.Hook to SetFaults.
func (p Plan) Hook(r Request) Fault {
	if fault := p.draw(r, 0, p.ForGood); fault != None {
		return fault
	}
	return p.draw(r, r.Attempt, p.Once)
}

func (p Plan) draw(r Request, attempt int, chance float64) Fault {
	random := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %d %s", p.Seed, attempt, r.Key))))
	if random.Float64() >= chance {
		return None
	}
	faults := slices.Clone(p.Faults)
	if len(faults) == 0 {
		faults = Faults()
	}
	r.cursor = cursor{} // The key leaves the cursor out, so the draw must too.
	faults = slices.DeleteFunc(faults, func(f Fault) bool { return !f.AppliesTo(r) })
	if len(faults) == 0 {
		return None
	}
	return faults[random.IntN(len(faults))]
}
