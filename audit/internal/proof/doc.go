// Package proof holds only tests. They hold the audit's predictions and fixes against the real
// kube-apiserver, kube-scheduler, kube-controller-manager and kubectl, which they find on PATH:
//
//	go test -tags integration ./audit/internal/proof
//	go test -tags integration ./audit/internal/proof -run Scheduler -v -placements=20000 -seed=1
//	go test -tags integration ./audit/internal/proof -run TestTheRunbook -v -timeout=0 -sweep=1/1
package proof
