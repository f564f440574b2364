package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/rpc/client"
)

const (
	// lastWords is how long the output of a killed job is still passed on.
	lastWords = 2 * time.Second
	// signalLag covers a Ctrl-C that has already ended the reader of our output.
	signalLag = 100 * time.Millisecond
)

var errLeft = errors.New("left on a signal")

// A Runner submits a job and stays with it. INT and TERM kill the job; nothing else that ends the Runner does.
type Runner struct {
	Client         *client.Client
	Stdout, Stderr io.Writer
	Signals        Signals
}

// Submit makes a new job. If the user interrupts, it sees the call through so as to kill the job.
func (r *Runner) Submit(ctx context.Context, request *apipb.SubmitAppRequest) (*apipb.SubmitAppResponse, error) {
	submitted := inBackground(func() (*apipb.SubmitAppResponse, error) { return r.Client.SubmitApp(ctx, request) })
	interrupt := r.Signals.Interrupt
	for {
		select {
		case <-interrupt:
			interrupt = nil
			output.Note(r.Stderr, "interrupted; the job will be killed once the cluster answers (Ctrl-C again to leave)")
		case <-r.Signals.Leave:
			return nil, submissionUnknown(fmt.Errorf("%w yet: %w", client.ErrNoAnswer, errLeft))
		case answer := <-submitted:
			switch {
			case errors.Is(answer.err, client.ErrNoAnswer):
				return nil, submissionUnknown(answer.err)
			case answer.err != nil:
				return nil, answer.err
			case interrupt == nil:
				return nil, r.killFor(ctx, answer.value.GetAppId(), nil)
			}
			return answer.value, nil
		}
	}
}

func submissionUnknown(err error) error {
	return fmt.Errorf("%w; `capstan app list` will show whether the job was submitted", err)
}

// Detach leaves a job to itself, with a warning if it can never start.
func (r *Runner) Detach(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, parting)
	defer cancel()
	newExplainer(r.Client, r.Stderr, id).warnIfHopeless(ctx)
}

// Follow streams a job's output until it ends, and returns its Outcome.
func (r *Runner) Follow(ctx context.Context, id string, tasks uint32) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting := newExplainer(r.Client, r.Stderr, id)
	go waiting.watch(ctx)
	// In the background, because a full pipe must not keep Ctrl-C from working.
	streamed := inBackground(func() (*apipb.App, error) {
		printer := Printer{Stdout: r.Stdout, Stderr: r.Stderr, Prefix: tasks > 1}
		return r.Client.StreamLogs(ctx, id, client.LogOptions{Follow: true, Progress: waiting.observe}, printer.Print)
	})
	select {
	case <-r.Signals.Interrupt:
		return r.killFor(ctx, id, streamed)
	case <-r.Signals.Leave:
		return GoesOn(id, errLeft)
	case end := <-streamed:
		if end.err == nil {
			return Outcome(end.value)
		}
		if client.Ended(end.value) {
			return fmt.Errorf("%w; the job %s has ended as %s", end.err, id, output.State(end.value.GetState()))
		}
		select {
		case <-r.Signals.Interrupt:
			return r.killFor(ctx, id, nil)
		case <-time.After(signalLag):
			return GoesOn(id, end.err)
		}
	}
}

// GoesOn adds to the reason for leaving a job that it is still there, and how to find it.
func GoesOn(id string, cause error) error {
	return fmt.Errorf("%w; the job goes on, see `capstan app status %s`", cause, id)
}

// killFor kills the job of a user who has interrupted, gives any stream a moment to end, and returns the Outcome.
func (r *Runner) killFor(ctx context.Context, id string, streamed <-chan result[*apipb.App]) error {
	var killed result[*apipb.App]
	select {
	case killed = <-inBackground(func() (*apipb.App, error) { return r.Client.KillApp(ctx, &apipb.KillAppRequest{AppId: id}) }):
	case <-r.Signals.Leave:
		killed.err = fmt.Errorf("%w yet: %w", client.ErrNoAnswer, errLeft)
	}
	if killed.err != nil {
		return fmt.Errorf("%w; the job may go on, so try `capstan app kill %s`", killed.err, id)
	}
	if streamed != nil {
		select {
		case <-streamed:
		case <-r.Signals.Leave:
		case <-time.After(lastWords):
		}
	}
	if err := Outcome(killed.value); err != nil {
		return err
	}
	return fmt.Errorf("interrupted, but %s had already finished", id)
}

// Outcome is nil for an app that has ended well, and otherwise says how it ended.
func Outcome(app *apipb.App) error {
	switch state := app.GetState(); {
	case state == modelpb.AppState_APP_STATE_FINISHED:
		return nil
	case app.GetDiagnostics() == "":
		return fmt.Errorf("%s %s", app.GetId(), output.State(state))
	default:
		return fmt.Errorf("%s %s: %s", app.GetId(), output.State(state), app.GetDiagnostics())
	}
}

type result[T any] struct {
	value T
	err   error
}

func inBackground[T any](call func() (T, error)) <-chan result[T] {
	done := make(chan result[T], 1)
	go func() {
		value, err := call()
		done <- result[T]{value, err}
	}()
	return done
}
