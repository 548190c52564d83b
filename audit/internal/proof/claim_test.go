//go:build integration

package proof

import "testing"

func TestAPendingClaimIsMadeAgain(t *testing.T) {
	perform(t, []scene{
		{"too-small", pendingClaim("hyperdisk-balanced", "1Gi"), remake("claim-unprovisionable", "Ask for 4 GiB")},
		{"wrong-class", pendingClaim("pd-ssd", "1Gi"), remake("disk-pool-incompatible", "Provision it as")},
	})
}

func remake(check, title string) func(*actor) {
	return func(a *actor) {
		a.sh(a.fixTitled(a.worstFinding(check), title).Commands...)
		a.kubectl("get pvc data")
		a.wantNoFindings()
	}
}
