package record

import "time"

// The marks that the runbook leaves.
const (
	// MoveAnnotation is on every PersistentVolume of a move until that is finished. It holds NAMESPACE/KIND/NAME.
	MoveAnnotation = "fleetaudit.dev/move"
	// KeptSinceAnnotation is on a PersistentVolume that its claim has left. It holds a time in RFC 3339.
	KeptSinceAnnotation = "fleetaudit.dev/kept-since"
)

// Kept describes a PersistentVolume that is kept for a rollback: its claim lives on with another one.
type Kept struct {
	Claim string `json:"claim,omitempty"`
	// Since is zero when it is not known.
	Since time.Time `json:"since,omitzero"`
}
