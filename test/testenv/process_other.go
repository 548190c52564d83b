//go:build integration && !linux

package testenv

import "syscall"

func endWithParent() *syscall.SysProcAttr { return nil }
