package agent

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"capstan/proto/apipb"
)

func TestFollowingOutput(t *testing.T) {
	f := newFixture(t).start()
	task := f.launch(f.script(`await first; echo one; await second`))
	cursor := &apipb.LogCursor{ContainerId: containerName(task)}
	expect := func(stdout string, complete bool) {
		t.Helper()
		if c := f.leader.Delivery().Chunks[0]; string(c.Stdout) != stdout || c.Complete != complete || !c.CaughtUp || c.Missing {
			t.Fatalf("got {%v}, want %q and complete %v", c, stdout, complete)
		}
		cursor.StdoutOffset += int64(len(stdout))
	}
	f.query(time.Millisecond, cursor)
	expect("", false)
	f.query(time.Hour, cursor)
	f.touch("first")
	expect("one\n", false)
	f.query(time.Hour, cursor)
	f.touch("second")
	expect("", true)
}

func TestAnAnswerIsSharedFairly(t *testing.T) {
	f := newFixture(t).start()
	var cursors []*apipb.LogCursor
	for _, size := range []string{"2000000", "10", "2000000"} {
		task := f.launch(command("head", "-c", size, "/dev/zero"))
		f.expectExit(task, 0, false, "")
		cursors = append(cursors, &apipb.LogCursor{ContainerId: containerName(task)})
	}
	f.query(0, cursors...)
	const half = (answerBytes - 10) / 2
	chunks := f.leader.Delivery().Chunks
	for i, size := range []int{half, 10, half} {
		if c := chunks[i]; len(c.Stdout) != size || c.Complete != (size == 10) || c.CaughtUp != c.Complete {
			t.Errorf("chunk %d has %d bytes; complete %v, caught up %v", i, len(c.Stdout), c.Complete, c.CaughtUp)
		}
	}
}

func TestOnlyOwnContainersHaveLogs(t *testing.T) {
	f := newFixture(t).start()
	task := f.launch(command("echo", "private"))
	f.expectExit(task, 0, false, "")
	f.query(time.Hour,
		&apipb.LogCursor{ContainerId: containerName(99)},
		&apipb.LogCursor{ContainerId: containerID(task).Name(5)},
		&apipb.LogCursor{ContainerId: "../logs/" + containerName(task)})
	for _, c := range f.leader.Delivery().Chunks {
		if !c.Missing || len(c.Stdout) > 0 {
			t.Errorf("got {%v}", c)
		}
	}
}

func TestWorkGoesWithTheExitAndLogsStay(t *testing.T) {
	f := newFixture(t).start()
	f.touch("precious")
	task := f.launch(command("sh", "-c", `pwd -P; mkdir locked; ln -s "$0" locked/link; chmod 0 locked .`, f.scratch))
	f.expectExit(task, 0, false, "")
	work, err := filepath.EvalSymlinks(filepath.Join(f.options.DataDir, "work", containerName(task)))
	check(t, err)
	before, err := os.Stat(f.scratch)
	check(t, err)
	f.acknowledge()
	eventually(t, "the work directory is gone", func() bool { return !exists(work) })
	if after, err := os.Stat(f.scratch); err != nil || after.Mode() != before.Mode() || !exists(f.scratch, "precious") {
		t.Fatalf("the link was followed (%v)", err)
	}
	f.stop()
	f.start().expectOutput(task, work+"\n", "")
}
