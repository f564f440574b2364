package schedulertest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

func (w *Workload) hostName() string { return fmt.Sprint("h", w.Random.IntN(4)) }

func (w *Workload) yarnSettings() []string {
	return []string{
		"yarn.log-aggregation-enable=" + pick(w, "true", "false"), "yarn.log-aggregation-status.time-out.ms=30000",
		"capstan.nodes.exclude=" + pick(w, "", "", w.hostName()), "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs=20",
		"capstan.node-labels.added=x=exclusive", "capstan.node-labels.hosts=" + pick(w, "", w.hostName()+"=x"),
		"yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold=0.9",
	}
}

// playYarn does one random thing on the NodeManagers' side.
func (w *Workload) playYarn() {
	pick(w, w.managerBeat, w.managerBeat, w.managerBeat, w.managerBeat, w.managerBeat, w.submitYarn, w.submitYarn, w.registerManager, w.upsetYarn)()
}

func (w *Workload) registerManager() {
	r := ManagerAt(w.hostName(), Size(pick[int64](w, 4, 8, 16), pick[int64](w, 4, 16)))
	r.Rack = pick(w, "/r0", "/r1")
	if w.managers[r.Name] == nil || w.Random.IntN(3) == 0 {
		w.managers[r.Name] = &Manager{Cluster: w.Cluster, Name: r.Name}
	}
	m := w.managers[r.Name]
	m.Report.ResponseID, m.Report.Apps = 0, []ids.App{{Stamp: 7, Number: 1}}
	_, err := w.AddManager(r, m.Say())
	w.allow(err)
}

func (w *Workload) submitYarn() {
	sub := w.YarnApp(pick(w, "ana", "ben", "cyd"), pick(w, leaves...))
	sub.Size, sub.Label, sub.Yarn.Unmanaged = w.size(), pick(w, "", "", "", "x"), w.Random.IntN(4) == 0
	sub.Master, sub.Yarn.FailureWindow = scheduler.Master{Attempts: 2, KeepContainers: pick(w, true, false)}, pick[int64](w, 0, 10_000)
	// Ids need not be used in order, or at all.
	if w.held = append(w.held, sub); w.Random.IntN(4) > 0 {
		at := w.Random.IntN(len(w.held))
		_, err := w.Submit(w.held[at])
		w.held = slices.Delete(w.held, at, at+1)
		w.allow(err)
	}
}

func (w *Workload) managerBeat() {
	m := w.managers[w.hostName()+":8041"]
	if m == nil || w.State().NodeNamed(m.Name) == nil {
		return
	}
	node := w.State().NodeNamed(m.Name)
	for _, app := range slices.Collect(w.State().Apps(0)) {
		for _, c := range w.Containers(app.Number) {
			if c.Node == node.Number && c.Phase == state.Acquired && w.Random.IntN(3) > 0 {
				m.Running = append(m.Running, c.ID)
			}
		}
	}
	if len(m.Running) > 0 && w.Random.IntN(3) == 0 {
		m.End(pick(w, m.Running...), pick[int32](w, 0, 0, 1, -104, -105))
	}
	if len(m.Running) > 0 && w.Random.IntN(20) == 0 {
		m.Running = m.Running[1:]
	}
	if m.Report.Health.Unhealthy = w.Random.IntN(25) == 0; w.Random.IntN(5) == 0 {
		_, _ = w.ManagerHeartbeat(m.Name, m.Say())
	}
	orders, err := m.TryBeat()
	if !errors.Is(err, scheduler.ErrUnregistered) {
		w.allow(err)
	}
	for _, id := range orders.Kill {
		m.End(id.Container, 143)
	}
	for _, app := range orders.Finished {
		m.Report.Logs = append(m.Report.Logs, scheduler.LogsReport{App: app, Failed: w.Random.IntN(5) == 0})
	}
}

func (w *Workload) upsetYarn() {
	if node := w.State().NodeNamed(w.hostName() + ":8041"); node != nil {
		pick(w, func() { w.RemoveNode(node.Number, modelpb.NodeState_NODE_STATE_SHUTDOWN) }, func() { w.Decommission(pick(w, nil, new(time.Duration(0)))) })()
	}
	for _, errand := range w.TakeErrands() {
		if w.Random.IntN(4) == 0 {
			w.LaunchFailed(errand.ID.Container, "no")
		}
	}
	if app := w.anyApp(func(a *state.App) bool { return a.Yarn != nil && !a.Ended() }); app != nil && w.Random.IntN(2) == 0 {
		w.FailAttempt(scheduler.Attempt{App: app.Number, Number: app.Attempt}, "failed")
	} else if app != nil {
		_, err := w.SetDeadline(app.Number, w.Now()+60_000)
		w.Must(err)
	}
	w.RollKeys(func() *logpb.TokenKey { return &logpb.TokenKey{Id: w.Random.Int32(), Secret: []byte("key")} })
}
