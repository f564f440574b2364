package sim

import (
	"errors"
	"slices"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// command is what every simulated container runs.
var command = &modelpb.Command{Argv: []string{"simulated"}}

// app is an app of the scenario. A refused one has the number 0, and is known only here.
type app struct {
	// App stays readable after the scheduler has forgotten it.
	*state.App
	name   string
	caller config.Caller
	// job is nil for an application with a master.
	job *jobRun
	// asks is indexed by request id.
	asks []madeAsk
	master
}

type madeAsk struct {
	ask
	at int64
}

// master is that of one attempt. It knows nothing of earlier ones, and so makes every ask anew.
type master struct {
	attempt uint32
	// started is 0 for a master that runs outside the cluster, which is ready from the first.
	attemptBegan, started int64
	asksMade              int
	responseID            uint32
}

func (w *world) submit(name string, sub scheduler.Submission) *app {
	a := &app{name: name, caller: sub.Caller}
	w.apps, w.appNamed[name] = append(w.apps, a), a
	number, err := w.Submit(sub)
	if err != nil {
		a.App = &state.App{Queue: sub.Queue, State: modelpb.AppState_APP_STATE_FAILED, Diagnostics: err.Error()}
		if q, err := w.Config().Find(sub.Queue); err == nil {
			a.Queue = q.Path
		}
		return a
	}
	a.App, w.admitted[number] = w.State().App(number), a
	if deadline := a.Spec.GetDeadline(); deadline != 0 {
		w.lifetimes.add(timer{at: nextSecond(deadline)})
	}
	return a
}

func (w *world) addAsks(a *app, asks []ask) {
	for _, item := range asks {
		a.asks = append(a.asks, madeAsk{item, w.Now()})
	}
	w.playMaster(a)
}

func (w *world) finish(a *app) {
	if !a.Ended() {
		w.exitMaster(a, nil)
	}
}

// exitMaster ends an app that has not ended, with or without a failure.
func (w *world) exitMaster(a *app, failure error) {
	diagnostics := ""
	if failure != nil {
		diagnostics = failure.Error()
	}
	// Only an app that has ended can refuse this.
	_ = w.FinishMaster(scheduler.Attempt{App: a.Number}, failure != nil, diagnostics)
}

func (w *world) update(a *app, queue string, priority *int32) {
	if a.Ended() {
		w.refuse(errors.New(a.name + " has ended"))
	} else if err := w.UpdateApp(a.Number, a.caller, queue, priority); err != nil {
		w.refuse(err)
	}
}

// playMaster does all that an app's master has to do now. As a real one, it does not survive a refused call.
func (w *world) playMaster(a *app) {
	if a.Ended() || a.IsJob() {
		return
	}
	if a.attempt != a.Attempt {
		a.master = master{attempt: a.Attempt, attemptBegan: w.Now()}
	}
	if !scheduler.MasterDue(a.App) {
		return
	}
	if !a.Registered && a.MasterContainer != 0 {
		a.started = w.Now()
	}
	_, err := w.RegisterMaster(scheduler.Attempt{App: a.Number})
	for err == nil && (a.asksMade < len(a.asks) || scheduler.HasNews(a.App, a.responseID)) {
		err = w.allocate(a)
	}
	if err != nil {
		w.exitMaster(a, err)
	}
}

func (w *world) keepMastersAlive() {
	w.mastersHeard = w.Now()
	for _, a := range w.apps {
		w.playMaster(a)
	}
}

// allocate makes the asks that are new, and starts what has been granted.
func (w *world) allocate(a *app) error {
	attempt, beat := scheduler.Attempt{App: a.Number}, scheduler.Heartbeat{ResponseID: a.responseID}
	for ; a.asksMade < len(a.asks); a.asksMade++ {
		beat.Asks = append(beat.Asks, w.rows(a.asks[a.asksMade].ask, int64(a.asksMade))...)
	}
	answer, err := w.Allocate(attempt, beat)
	if err != nil {
		return err
	}
	a.responseID = answer.ResponseID
	var starts []scheduler.Start
	for _, grant := range slices.DeleteFunc(answer.Notices, func(n *logpb.Notice) bool { return n.GetAsk() == nil }) {
		id, item := ids.Container{App: a.Number, Attempt: grant.GetAttempt(), Sequence: grant.GetSequence()}, a.asks[grant.GetAsk().GetRequestId()]
		starts = append(starts, scheduler.Start{ID: id, Command: command})
		w.ledger.addWait(a.Queue, w.Now()-max(item.at, a.started))
		w.runFor(item.duration, w.State().NodeNamed(grant.GetNode()).Number, id)
	}
	_, err = w.StartContainers(attempt, starts)
	return err
}

// rows returns what Hadoop's AMRMClient would send: hosts, racks and the total, each with the whole count.
func (w *world) rows(item ask, requestID int64) (rows []scheduler.Ask) {
	listed := map[string]bool{}
	add := func(place string, strict bool) {
		if !listed[place] {
			listed[place] = true
			rows = append(rows, scheduler.Ask{Priority: item.priority, RequestID: requestID, Place: place, Count: item.count, Strict: strict})
		}
	}
	add("", item.strict)
	rows[0].Size, rows[0].Label = item.size, item.label
	for _, place := range slices.Concat(item.hosts, item.racks) {
		add(place, false)
	}
	for _, host := range item.hosts {
		add(w.rackOf(host), item.strict)
	}
	return rows
}
