//go:build integration

package testenv

import "syscall"

// endWithParent stops a server even when its test times out, which skips every cleanup.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
