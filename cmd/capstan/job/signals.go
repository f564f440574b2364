package job

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoWindow is how soon a second signal is only the first again: timeout(1) signals its child, and then its group.
const echoWindow = 500 * time.Millisecond

// Signals are what the user wants. Each channel is closed when that becomes so.
type Signals struct {
	// Interrupt asks to kill the job.
	Interrupt <-chan struct{}
	// Leave asks to exit without waiting for anything.
	Leave <-chan struct{}
}

// CatchSignals takes over the process's signals for the rest of its life.
// The first INT or TERM means Interrupt. A later one, or HUP, means Leave.
func CatchSignals() Signals {
	caught := make(chan os.Signal, 2)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	// Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(caught, syscall.SIGHUP)
	}
	// A closed stdout then gives an error, and not a silent death.
	signal.Ignore(syscall.SIGPIPE)

	interrupt, leave := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(leave)
		if <-caught == syscall.SIGHUP {
			return
		}
		close(interrupt)
		for first := time.Now(); time.Since(first) < echoWindow; {
			<-caught
		}
	}()
	return Signals{Interrupt: interrupt, Leave: leave}
}
