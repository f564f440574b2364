// Command demo shows, through the CLI alone, a cluster that survives the death of its leader.
//
//	go run ./test/demo PATH-TO-CAPSTAN
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// patience is far more than the demo needs, and ends one that is stuck.
const patience = 3 * time.Minute

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./test/demo PATH-TO-CAPSTAN")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "demo failed:", err)
		os.Exit(1)
	}
}

func run(binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	d := &demo{}
	if d.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if _, err := exec.LookPath(d.binary); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "capstan-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cleanUp(context.WithoutCancel(ctx))) }()
	for _, step := range []func(context.Context) error{d.startCluster, d.borrow, d.compete, d.killLeader, d.finish, d.rejoin} {
		if err := step(ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
	}
	return nil
}
