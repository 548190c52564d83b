// Package moveplan is what the auditor hands to the mover: the plan in a runbook, and the reasons why a move cannot go on.
package moveplan
