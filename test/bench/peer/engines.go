package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"capstan/test/bench/plan"
)

// RunHadoop runs a plan on Hadoop's CapacityScheduler, in one JVM and without RPC. The plan's properties win over this package's.
func RunHadoop(ctx context.Context, p *plan.Plan, mode Mode) (_ plan.Result, err error) {
	dir, err := os.MkdirTemp("", "capstan-peer-")
	if err != nil {
		return plan.Result{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	java, err := newJVM(ctx, dir)
	if err != nil {
		return plan.Result{}, err
	}
	tuned := *p
	tuned.Properties = overlay(schedulerSettings(mode), p.Properties)
	return runPlan(java.command(ctx, jvmFlags, "capstan.bench.Main"), &tuned)
}

// RunYuniKorn runs a plan on YuniKorn's core, in one process and without a shim.
func RunYuniKorn(ctx context.Context, p *plan.Plan) (plan.Result, error) {
	program, err := buildGo(ctx, "yunikorn")
	if err != nil {
		return plan.Result{}, err
	}
	return runPlan(exec.CommandContext(ctx, program), p)
}

func runPlan(driver *exec.Cmd, p *plan.Plan) (result plan.Result, err error) {
	text, err := json.Marshal(p)
	if err != nil {
		return result, err
	}
	driver.Stdin, driver.Stderr = bytes.NewReader(text), os.Stderr
	printed, err := driver.Output()
	if err == nil {
		err = json.Unmarshal(printed, &result)
	}
	if err != nil {
		return result, fmt.Errorf("plan %s on %s: %w", p.Name, driver.Path, err)
	}
	return result, nil
}
