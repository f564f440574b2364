package sim

import (
	"fmt"
	"slices"

	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/state"
)

// Options vary a run.
type Options struct {
	// Seed decides where the schedule threads start their passes.
	Seed uint64
	// Heartbeat turns schedule threads and multi-node placement off, whatever the
	// scenario says. That is the mode in which it is compared with Hadoop.
	Heartbeat bool
	// AfterStep, if set, is called after each step, and must only read.
	AfterStep func(*scheduler.Scheduler)

	// everySecond skips no idle time. Tests use it to show that skipping changes nothing.
	everySecond bool
}

// Outcome is what a run came to.
type Outcome struct {
	// Checkpoints has one result for each `expect`, and a last one after the final step.
	Checkpoints []Result
	Mismatches  []Mismatch
	// RefusedSteps counts from 0, and Refusals has the message of each, with its file and line.
	RefusedSteps []int
	Refusals     []string
	Warnings     []string
}

// Final returns the result after the last step.
func (o *Outcome) Final() Result { return o.Checkpoints[len(o.Checkpoints)-1] }

// world is one run: the scheduler, and all that surrounds it.
type world struct {
	*scheduler.Scheduler
	scenario *Scenario
	options  Options
	outcome  Outcome
	// step is the index of the one being played.
	step int
	// written is the properties as the scenario has them by now.
	written config.Properties

	clock
	ledger  ledger
	walkers []*scheduler.Walker
	// nodes holds the running nodes, in the order in which they joined.
	nodes []uint32
	apps  []*app
	// appNamed has every app, and admitted those that the scheduler took.
	appNamed map[string]*app
	admitted map[uint32]*app
	// decisions and reportedRows are counted in order to bound them.
	decisions, reportedRows int
}

// Run plays the steps in order. Expectations that do not hold, and steps that
// the scheduler refuses, are part of the outcome and not errors.
func (s *Scenario) Run(options Options) (*Outcome, error) {
	w := &world{
		scenario: s, options: options, written: s.properties,
		outcome:  Outcome{RefusedSteps: []int{}, Warnings: slices.Clone(s.warnings)},
		clock:    clock{elapsed: epoch, nextRound: epoch},
		ledger:   ledger{accounts: map[string]*account{}},
		appNamed: map[string]*app{}, admitted: map[uint32]*app{},
	}
	var err error
	if w.Scheduler, err = scheduler.New(state.New(), w.effective(s.properties), epoch); err != nil {
		return nil, err
	}
	// Rounds of preemption count from the start, as Hadoop's do.
	w.tick()
	if err := w.addNodes(s.nodes); err != nil {
		return nil, err
	}
	w.respond()
	for i, step := range s.steps {
		w.step = i
		if err := step.play(w); err != nil {
			return nil, fmt.Errorf("%s: %w", step.at, err)
		}
		if w.respond(); options.AfterStep != nil {
			options.AfterStep(w.Scheduler)
		}
	}
	w.outcome.Checkpoints = append(w.outcome.Checkpoints, w.result())
	outcome := w.outcome
	return &outcome, nil
}

// refuse notes that the present step was refused, and so changed nothing.
func (w *world) refuse(err error) {
	w.outcome.RefusedSteps = append(w.outcome.RefusedSteps, w.step)
	w.outcome.Refusals = append(w.outcome.Refusals, fmt.Sprintf("%s: steps[%d] changed nothing: %v", w.scenario.steps[w.step].at, w.step, err))
}

// failover starts a new scheduler on a clone of the state, as a new leader does.
func (w *world) failover() (err error) {
	if w.Scheduler, err = scheduler.New(w.State().Clone(), nil, w.Now()); err != nil {
		return err
	}
	for _, a := range w.apps {
		if cloned := w.State().App(a.Number); cloned != nil {
			a.App = cloned
		}
	}
	w.walkers, w.nextRound, w.changed = nil, nextSecond(w.Now()+1), w.Now()
	return nil
}

// respond lets nodes and masters act on the scheduler's decisions, until neither has more to do.
func (w *world) respond() {
	for {
		orders := slices.Clone(w.TakeOrders())
		for _, order := range orders {
			w.obey(order)
		}
		out := w.Drain()
		w.TakeNotes()
		if len(orders)+len(out.Records)+len(out.Changed) == 0 {
			return
		}
		w.changed, w.ledger.stale = w.Now(), true
		slices.Sort(out.Changed)
		for _, number := range out.Changed {
			w.playMaster(w.admitted[number])
		}
	}
}
