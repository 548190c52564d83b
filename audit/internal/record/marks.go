package record

import "time"

// Kept describes a PersistentVolume that is kept for a rollback: its claim lives on with another one.
type Kept struct {
	Claim string `json:"claim,omitempty"`
	// Since is zero when it is not known.
	Since time.Time `json:"since,omitzero"`
}
