package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// A supervisor takes over before most other packages have been initialised, which would be a third of a short task's cost.
func init() {
	if len(os.Args) > 1 && os.Args[1] == Arg {
		os.Exit(run(os.Args[2:]))
	}
}

// run is the supervisor process. It takes the arguments after Arg, and returns the exit code.
func run(args []string) int {
	if len(args) != 1 || !isFIFO(aliveFD) || !isFIFO(stopFD) {
		fmt.Fprintln(os.Stderr, Arg, "is only for the agent's own use")
		return 2
	}
	// The command is killed when the thread that started it ends, so no goroutine here may end while locked to one.
	dir := args[0]
	if err := writeJSON(dir, resultFile, supervise(dir)); err != nil {
		return 1
	}
	// The agent need not wait for the process to wind down.
	if err := syscall.Close(aliveFD); err != nil {
		return 1
	}
	return 0
}

func supervise(dir string) Result {
	stops := stopRequests()
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	var spec Spec
	if err := errors.Join(prepareProcess(), json.NewDecoder(os.Stdin).Decode(&spec)); err != nil {
		return nodeFault(err)
	}
	// The agent tries again, and tells of a failure.
	defer func() { _ = spec.Cgroup.Remove() }()
	stdout, err := capture(spec.Stdout, &spec)
	if err != nil {
		return nodeFault(err)
	}
	stderr, err := capture(spec.Stderr, &spec)
	if err != nil {
		return nodeFault(err)
	}
	pid, err := startCommand(&spec, stdout.input, stderr.input)
	closeAll(stdout.input, stderr.input)
	if refusal := (*commandError)(nil); errors.As(err, &refusal) {
		return Result{Status: refusal.status, Diagnostics: refusal.text}
	} else if err != nil {
		return nodeFault(err)
	}

	processes := &family{leader: pid, exits: exits}
	if err := recordGroup(dir, pid, spec.Env); err != nil {
		processes.killAll()
		return nodeFault(err)
	}
	result := processes.see(&spec, stops)
	if err := errors.Join(stdout.finish(), stderr.finish()); err != nil {
		result.Diagnostics = strings.TrimPrefix(fmt.Sprintf("%s; some output was not kept: %v", result.Diagnostics, err), "; ")
	}
	return result
}

// stopRequests yields the agent's requests, and signals such as a host sends when it shuts down.
func stopRequests() <-chan Reason {
	requests := make(chan Reason, 2)
	signals := make(chan os.Signal, 1)
	// Handling these also keeps the command from inheriting them as ignored, as under nohup.
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		<-signals
		requests <- NodeStopping
	}()
	go func() {
		var reason [1]byte
		fifo := os.NewFile(stopFD, stopFile)
		// Later requests are drained, so that the agent never blocks on a full FIFO.
		for first := true; ; first = false {
			if _, err := fifo.Read(reason[:]); err != nil {
				return
			}
			if first {
				requests <- Reason(reason[0])
			}
		}
	}()
	return requests
}

func nodeFault(err error) Result {
	return Result{Status: statusUnknown, Diagnostics: "the node could not start the container: " + err.Error(), Lost: true}
}

func isFIFO(fd int) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(fd, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFIFO
}
