package supervisor

import (
	"errors"
	"os/exec"
	"syscall"
	"testing"
)

func TestOnlyTheRecordedGroupIsKilled(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*group)
		want   syscall.Signal
	}{
		"the same leader":           {func(*group) {}, syscall.SIGKILL},
		"a later holder of its id":  {func(g *group) { g.Started-- }, syscall.SIGTERM},
		"its id after a fresh boot": {func(g *group) { g.Boot = "earlier" }, syscall.SIGTERM},
	} {
		dir, leader := t.TempDir(), exec.CommandContext(t.Context(), "sleep", "100")
		leader.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := leader.Start(); err != nil {
			t.Fatal(err)
		}
		var g group
		if err := errors.Join(recordGroup(dir, leader.Process.Pid, nil), readJSON(dir, groupFile, &g)); err != nil {
			t.Fatal(err)
		}
		c.change(&g)
		g.killOrphans(false)
		err := errors.Join(leader.Process.Signal(syscall.SIGTERM), leader.Wait())
		if got := leader.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != c.want {
			t.Errorf("%s: ended by %v, want %v (%v)", name, got, c.want, err)
		}
	}
}
