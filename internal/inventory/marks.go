package inventory

// The marks that a move leaves in a cluster.
const (
	// MoveAnnotation is on every PersistentVolume of a move until that is finished. It holds NAMESPACE/KIND/NAME.
	MoveAnnotation = "fleetaudit.dev/move"
	// KeptSinceAnnotation is on a PersistentVolume that its claim has left. It holds a time in RFC 3339.
	KeptSinceAnnotation = "fleetaudit.dev/kept-since"
	// MovedClaimsAnnotation is on a Namespace. It names the claims that the guard must leave alone, with commas and no spaces.
	MovedClaimsAnnotation = "fleetaudit.dev/moved-claims"
	// GuardPrefix begins the name of each of the guard's policies.
	GuardPrefix = "fleetaudit-guard"
)
