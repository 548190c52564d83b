// Package e2e tests the built binary from outside, against doubles and real servers on loopback.
// The tests that need kube-apiserver, Mailpit or Python are under the integration build tag.
package e2e
