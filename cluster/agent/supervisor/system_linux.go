package supervisor

import (
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepareProcess makes this process the reaper of its descendants, and keeps its descriptors from them.
func prepareProcess() error {
	syscall.CloseOnExec(aliveFD)
	syscall.CloseOnExec(stopFD)
	// These are niceties: the first covers whatever the agent itself inherited,
	// from Linux 5.11, and without the second ps would call the process "exe".
	_ = unix.CloseRange(stopFD+1, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	_ = os.WriteFile("/proc/self/comm", []byte("supervisor"), 0)
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func commandAttributes(user *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: user, Setsid: true, Pdeathsig: syscall.SIGKILL}
}
