//go:build !linux

package supervisor

import (
	"errors"
	"syscall"
)

func prepareProcess() error { return errors.New("containers run only on Linux") }

func commandAttributes(user *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: user, Setsid: true}
}
