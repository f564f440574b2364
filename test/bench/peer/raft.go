package peer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"capstan/cluster"
	"capstan/cluster/dev"
)

// voters are three processes of the program in the folder voter.
type voters struct {
	program, dir string
	addresses    []string
	processes    [3]*process

	mu     sync.Mutex
	joined [3]bool
	// leader is the last to have committed an entry, and committed is when it said so.
	leader    int
	committed time.Time
}

// RaftElections kills the leader of a bare Raft cluster again and again, and returns how long it
// took each time until another had committed an entry. Files and logs go in dir.
func RaftElections(ctx context.Context, dir string, kills int) ([]time.Duration, error) {
	program, err := buildGo(ctx, "peer/voter")
	if err != nil {
		return nil, err
	}
	v := &voters{program: program, dir: dir}
	if v.addresses, err = dev.FreeAddresses(len(v.processes)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	defer func() { stopAll(v.processes[:]...) }()
	for i := range v.processes {
		if err := v.start(i); err != nil {
			return nil, err
		}
	}
	var outages []time.Duration
	for range kills {
		outage, err := v.replaceLeader(ctx)
		if err != nil {
			return nil, err
		}
		outages = append(outages, outage)
	}
	return outages, nil
}

func (v *voters) replaceLeader(ctx context.Context) (time.Duration, error) {
	if err := v.await(ctx, 0, "all had joined", func() bool { return v.joined == [3]bool{true, true, true} && !v.committed.IsZero() }); err != nil {
		return 0, err
	}
	// The kill must not keep step with the followers' timers, which run for up to twice the timeout.
	time.Sleep(cluster.DefaultElectionTimeout + rand.N(2*cluster.DefaultElectionTimeout))
	v.mu.Lock()
	victim, killed := v.leader, time.Now()
	v.joined[victim] = false
	v.mu.Unlock()
	stopAll(v.processes[victim])

	var outage time.Duration
	if err := v.await(ctx, (victim+1)%len(v.processes), "there was a new leader", func() bool {
		outage = v.committed.Sub(killed)
		return v.leader != victim
	}); err != nil {
		return 0, err
	}
	return outage, v.start(victim)
}

// await needs one voter to stay alive.
func (v *voters) await(ctx context.Context, survivor int, what string, holds func() bool) error {
	return v.processes[survivor].await(ctx, what, func(context.Context) bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		return holds()
	})
}

func (v *voters) start(i int) error {
	reports, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	folder := filepath.Join(v.dir, fmt.Sprint("voter", i))
	cmd := exec.Command(v.program, append([]string{folder, cluster.DefaultElectionTimeout.String(), v.addresses[i]}, v.addresses...)...)
	cmd.Stdout = stdout
	v.processes[i], err = start(cmd, folder+".log")
	go v.listen(i, reports)
	return errors.Join(err, stdout.Close())
}

func (v *voters) listen(i int, reports *os.File) {
	defer func() { _ = reports.Close() }() // It is only read.
	for lines := bufio.NewScanner(reports); lines.Scan(); {
		v.mu.Lock()
		if lines.Text() == "joined" {
			v.joined[i] = true
		} else {
			v.leader, v.committed = i, time.Now()
		}
		v.mu.Unlock()
	}
}
