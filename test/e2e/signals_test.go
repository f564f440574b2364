package e2e

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
)

func TestInterruptKillsTheJob(t *testing.T) {
	for _, stop := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(stop.String(), func(t *testing.T) {
			s := sharedCluster(t)
			run, id := s.hold(2)
			s.contains(run.signal(stop).exits(1).stderr.String(), id+" KILLED")
			equal(s, "state", s.app(id).State, "KILLED")
			s.eventually("the tasks to die", func() bool { return s.heldAlive() == 0 })
		})
	}
}

func TestAKilledCLILeavesTheJobRunning(t *testing.T) {
	s := sharedCluster(t)
	run, id := s.hold(2)
	run.signal(syscall.SIGKILL).exits(-1)
	s.release(id)
}

func TestAHangUpLeavesTheJobRunning(t *testing.T) {
	s := sharedCluster(t)
	// A handler here, unlike an inherited nohup, leaves the child with the default.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	run, id := s.hold(1)
	s.eventually("the first output", func() bool { return run.stdout.String() != "" })
	s.contains(run.signal(syscall.SIGHUP).exits(1).stderr.String(), "goes on", id)
	s.release(id)
}

func TestAClosedStdoutLeavesTheJobRunning(t *testing.T) {
	s := sharedCluster(t)
	reader, writer, err := os.Pipe()
	s.check(err)
	s.check(reader.Close())
	cmd := command(s.home, "capstan", s.heldJob(1)...)
	cmd.Stdout = writer
	run := s.launch(cmd)
	s.check(writer.Close())
	id := s.awaitHeld(1)
	s.contains(run.exits(1).stderr.String(), "goes on", id)
	s.release(id)
}
