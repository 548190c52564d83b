// Package report writes a result for people: as a terminal summary, Markdown or one HTML page.
// All text in a result is plain and untrusted, and stays text in every format.
package report

import (
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// Report is a result, arranged for reading. Every format is written from it.
type Report = digest.Digest

// Of arranges a result, which must not change afterwards.
func Of(r *result.Result) *Report { return digest.Of(r) }
