package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"capstan/cluster/agent/supervisor"
)

// taskMark is in the environment of every task of the run in dir, and so of all that a task starts.
func taskMark(dir string) string { return "CHAOS_RUN=" + dir }

// strays lists the processes of a run's containers, and their supervisors, as the kernel knows them.
func strays(dir string) (pids []int) {
	// What cannot be read has ended, or is another user's.
	read := func(pid int, file string) []string {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		return strings.Split(string(text), "\x00")
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		args := read(pid, "cmdline")
		supervises := len(args) > 2 && args[1] == supervisor.Arg && strings.HasPrefix(args[2], dir+"/")
		if supervises || slices.Contains(read(pid, "environ"), taskMark(dir)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killStrays ends whatever the stopped cluster has left behind.
func killStrays(dir string) error {
	return eventually(context.Background(), func(context.Context) error {
		left := strays(dir)
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // The next round shows whether it worked.
		}
		return unless(len(left) == 0, "the processes %v have not ended on KILL", left)
	})
}
