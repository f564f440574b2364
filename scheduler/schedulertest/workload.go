package schedulertest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Labels are those that a Workload uses.
var Labels = []string{"", "x", "y"}

const preemption = "yarn.resourcemanager.monitor.capacity.preemption."

var leaves = []string{"root.a", "root.b.one", "root.b.two", "root.c"}

// Workload does random things to a cluster, with four schedule threads whose requests go stale.
type Workload struct {
	*Cluster
	Random *rand.Rand
	// Outcomes counts the commit requests, so that a test can tell that it has met every kind.
	Outcomes map[scheduler.Outcome]int

	walkers  []*scheduler.Walker
	proposed []scheduler.Request
	// managers is nil unless the cluster has both kinds of node. held are the YARN applications that have only an id so far.
	managers map[string]*Manager
	held     []scheduler.Submission
}

// NewWorkload founds a cluster with a random configuration. With an odd seed it has NodeManagers too.
func NewWorkload(t testing.TB, seed uint64) *Workload {
	t.Helper()
	w := &Workload{Random: rand.New(rand.NewPCG(seed, 1)), Outcomes: map[scheduler.Outcome]int{}}
	if seed%2 == 1 {
		w.managers = map[string]*Manager{}
	}
	w.Cluster = New(t, w.configuration())
	w.Restart()
	for range 4 {
		if w.registerNode(); w.managers != nil {
			w.registerManager()
		}
	}
	return w
}

// Restart forgets the threads' work, as it must after Lead.
func (w *Workload) Restart() {
	w.walkers, w.proposed = nil, nil
	for range 4 {
		w.walkers = append(w.walkers, scheduler.NewWalker(w.Random.Uint64()))
	}
}

func pick[T any](w *Workload, choices ...T) T { return choices[w.Random.IntN(len(choices))] }

func (w *Workload) configuration() config.Properties {
	shares := pick(w, [3]int{50, 30, 20}, [3]int{10, 90, 0}, [3]int{34, 33, 33})
	settings := []string{
		"root.queues=a,b,c,d", "root.b.queues=one,two", "root.b.one.capacity=25", "root.b.two.capacity=75",
		"root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=60", "root.c.accessible-node-labels.x.capacity=40",
		"root.b.accessible-node-labels=y", "global-queue-max-application=50", "yarn.resourcemanager.max-completed-applications=5",
		"yarn.am.liveness-monitor.expiry-interval-ms=90000", "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms=20000",
		"capstan.node-labels.non-exclusive=" + pick(w, "", "y", "x,y"),
		"resource-calculator=org.apache.hadoop.yarn.util.resource." + pick(w, "Default", "Dominant") + "ResourceCalculator",
		"yarn.scheduler.minimum-allocation-mb=" + pick(w, "1024", "512"),
		"multi-node-placement-enabled=" + pick(w, "false", "false", "true"),
		"reservations-continue-look-all-nodes=" + pick(w, "true", "true", "false"),
		"root.b.maximum-capacity=" + pick(w, "100", "90"),
		"root.d.capacity=0", "root.d.auto-queue-creation-v2.enabled=true", "auto-queue-creation-v2.queue-expiration-time=20",
		"yarn.cluster.max-application-priority=5", "user.ben.max-parallel-apps=" + pick(w, "2", "100"), "root.b.max-parallel-apps=" + pick(w, "3", "100"),
		"root.ordering-policy=" + pick(w, "utilization", "priority-utilization"), "root.a.priority=2", "root.a.user-settings.cyd.weight=" + pick(w, "1", "0.5"),
		"node-locality-delay=" + pick(w, "40", "2", "-1"), "rack-locality-additional-delay=" + pick(w, "-1", "1"),
		"yarn.resourcemanager.scheduler.monitor.enable=" + pick(w, "true", "true", "false"), "lazy-preemption-enabled=" + pick(w, "false", "false", "true"),
		preemption + "max_wait_before_kill=1000", preemption + "monitoring_interval=500", preemption + "total_preemption_per_round=" + pick(w, "1", "0.3"),
		preemption + "intra-queue-preemption.enabled=true", preemption + "intra-queue-preemption.preemption-order-policy=" + pick(w, "userlimit_first", "priority_first"),
		preemption + "preemption-to-balance-queue-after-satisfied.enabled=" + pick(w, "false", "true"),
		preemption + "preemption-to-balance-queue-after-satisfied.max-wait-before-kill=2000",
	}
	for i, name := range []string{"a", "b", "c"} {
		settings = append(settings, fmt.Sprintf("root.%s.capacity=%d", name, shares[i]))
	}
	for _, leaf := range leaves {
		settings = append(settings,
			leaf+".maximum-capacity="+pick(w, "100", "100", "75"), leaf+".ordering-policy="+pick(w, "fifo", "fair"),
			leaf+".ordering-policy.fair.enable-size-based-weight="+pick(w, "false", "true"),
			leaf+".user-limit-factor="+pick(w, "1", "2", "-1", "100"), leaf+".minimum-user-limit-percent="+pick(w, "100", "50", "10"))
	}
	if w.managers != nil {
		settings = append(settings, w.yarnSettings()...)
	}
	return Properties(settings...)
}

func (w *Workload) size() resource.Amounts {
	size := Size(pick[int64](w, 1, 1, 2, 3, 5), pick[int64](w, 1, 1, 2, 4))
	size[resource.GPUName] = pick[int64](w, 0, 0, 0, 0, 1)
	return size
}

// Step does one random thing.
func (w *Workload) Step() {
	w.T.Helper()
	switch roll := w.Random.IntN(100); {
	case w.managers != nil && w.Random.IntN(4) == 0:
		w.playYarn()
	case roll < 30:
		w.propose()
	case roll < 45:
		w.commit()
	case roll < 65:
		w.exit()
	case roll < 73:
		w.submit()
	case roll < 85:
		w.playMaster()
	case roll < 93:
		w.passTime()
	default:
		pick(w, w.registerNode, w.registerNode, w.upsetNode, w.kill, w.kill, w.reconfigure, w.update)()
	}
	w.Settle()
}

// allow passes over the refusals that random requests are bound to meet.
func (w *Workload) allow(err error) {
	w.T.Helper()
	if !errors.Is(err, scheduler.ErrInvalid) && !errors.Is(err, scheduler.ErrRefused) && !errors.Is(err, scheduler.ErrNotFound) {
		w.Must(err)
	}
}

func (w *Workload) propose() {
	for _, walker := range w.walkers {
		if request, ok := w.Propose(walker); ok {
			w.proposed = append(w.proposed, request)
		}
	}
}

func (w *Workload) commit() {
	w.T.Helper()
	w.Random.Shuffle(len(w.proposed), func(i, j int) { w.proposed[i], w.proposed[j] = w.proposed[j], w.proposed[i] })
	for _, request := range w.proposed {
		w.Outcomes[w.CheckedCommit(request)]++
	}
	w.proposed = nil
}

func (w *Workload) anyApp(suits func(*state.App) bool) *state.App {
	apps := slices.DeleteFunc(slices.Collect(w.State().Apps(0)), func(a *state.App) bool { return !suits(a) })
	if len(apps) == 0 {
		return nil
	}
	return pick(w, apps...)
}

func (w *Workload) exit() {
	if app := w.anyApp(func(a *state.App) bool { return a.Containers() > 0 }); app != nil {
		container := pick(w, w.Containers(app.Number)...)
		exit := scheduler.Exit{ID: container.ID, Status: pick[int32](w, 0, 0, 0, 1), Lost: w.Random.IntN(10) == 0, Diagnostics: pick(w, "", "why")}
		// An agent repeats an exit until it is acknowledged.
		for range pick(w, 1, 2) {
			w.ContainerExited(container.Node, exit)
		}
	}
}

func (w *Workload) submit() {
	sub := JobOf(pick(w, "ana", "ben", "cyd"), pick(w, leaves...), pick[uint32](w, 1, 2, 5, 20), w.size())
	sub.Label, sub.Job.Retries = pick(w, "", "", "", "x", "y"), pick[uint32](w, 0, 1)
	sub.Priority, sub.Lifetime = new(pick[int32](w, 0, 0, 3)), pick(w, 0, 0, 0, time.Minute)
	if w.Random.IntN(10) == 0 {
		sub.Queue = pick(w, "root.d.own", "root.d.team.own")
	}
	if w.Random.IntN(3) == 0 {
		sub.Master = scheduler.Master{Command: pick(w, nil, sub.Job.GetCommand()), Attempts: 2, KeepContainers: pick(w, true, false)}
		sub.Job = nil
	}
	_, err := w.Submit(sub)
	w.allow(err)
}

func (w *Workload) playMaster() {
	app := w.anyApp(func(a *state.App) bool { return !a.IsJob() && !a.Ended() })
	if app == nil {
		return
	}
	attempt := scheduler.Attempt{App: app.Number}
	if registered, err := w.RegisterMaster(attempt); !registered {
		w.Must(err)
		return
	}
	beat := scheduler.Heartbeat{ResponseID: app.Answered.GetResponseId() - pick[uint32](w, 0, 0, 0, 1)}
	for range w.Random.IntN(3) {
		total := scheduler.Ask{Priority: pick[int32](w, 1, 2, 3), Size: w.size(), Label: pick(w, "", "", "y"), Count: pick[uint32](w, 0, 1, 2, 6), Strict: w.Random.IntN(8) == 0}
		beat.Asks = append(beat.Asks, total)
		for range pick(w, 0, 0, 3) {
			place := pick(w, w.placeFor(app), "/r0", "/r1")
			beat.Asks = append(beat.Asks, scheduler.Ask{Priority: total.Priority, Place: place, Count: pick[uint32](w, 0, 1, 3), Strict: w.Random.IntN(8) == 0})
		}
	}
	if w.Random.IntN(5) == 0 {
		beat.Blacklist, beat.Unblacklist = []string{w.nodeName()}, []string{w.nodeName()}
	}
	var starts []scheduler.Start
	for _, container := range w.Containers(app.Number) {
		if roll := w.Random.IntN(4); roll == 0 {
			beat.Release = append(beat.Release, container.ID)
		} else if roll == 1 && app.Yarn == nil && container.Phase == state.Acquired {
			starts = append(starts, scheduler.Start{ID: container.ID, Command: &modelpb.Command{Argv: []string{"serve"}}})
		}
	}
	_, err := w.StartContainers(attempt, starts)
	w.Must(err)
	_, err = w.Allocate(attempt, beat)
	if w.allow(err); w.Random.IntN(20) == 0 {
		if app.Yarn != nil {
			w.Must(w.DescribeMaster(attempt, &logpb.MasterWord{TrackingUrl: "http://history", FinalStatus: new(int32(1))}))
		}
		w.Must(w.FinishMaster(attempt, pick(w, true, false), "done"))
	}
}

func (w *Workload) passTime() {
	w.Advance(w.Now() + pick[int64](w, 10, 500, 1000, 3000, 15000))
	w.Heartbeat()
	w.Tick(func(name string) bool { return !w.Silent[name] })
}

func (w *Workload) nodeName() string { return fmt.Sprint("n", w.Random.IntN(8)) }

func (w *Workload) placeFor(app *state.App) string {
	if app.Yarn != nil {
		return w.hostName()
	}
	return w.nodeName()
}

func (w *Workload) registerNode() {
	name, capacity := w.nodeName(), Size(pick[int64](w, 4, 8, 8, 16), pick[int64](w, 4, 16))
	capacity[resource.GPUName], capacity["fpga"] = pick[int64](w, 0, 2), pick[int64](w, 0, 0, 1)
	delete(w.Silent, name)
	_, err := w.AddNode(scheduler.Registration{
		Name: name, Incarnation: pick(w, "first", "first", "second"), Capacity: capacity, Label: pick(w, "", "", "", "x", "y"), Gossips: true,
		Rack: pick(w, "/r0", "/r1"),
	})
	w.Must(err)
}

func (w *Workload) upsetNode() {
	node := w.State().NodeNamed(w.nodeName())
	if node == nil {
		return
	}
	pick(w,
		func() { w.Silent[node.Spec.GetName()] = !w.Silent[node.Spec.GetName()] },
		func() { w.NodeDied(node.Spec.GetName()) },
		func() { w.PauseNode(node.Number) },
		func() {
			change := scheduler.Override{Label: pick(w, nil, new("x"), new("")), Capacity: pick(w, nil, Size(6, 6)), Reset: pick(w, true, false)}
			w.allow(w.OverrideNode(node.Spec.GetName(), change))
		},
		func() { w.Must(w.DrainNode(node.Spec.GetName(), pick(w, nil, nil, new(int64(0)), new(int64(5000))))) },
		func() { w.allow(w.ForgetNode(node.Spec.GetName())) },
		func() { w.RemoveNode(node.Number, modelpb.NodeState_NODE_STATE_SHUTDOWN) },
	)()
}

func (w *Workload) kill() {
	if app := w.anyApp(func(a *state.App) bool { return !a.Ended() }); app != nil {
		w.Kill(app.Number, "killed")
	}
}

func (w *Workload) update() {
	if app := w.anyApp(func(a *state.App) bool { return !a.Ended() }); app != nil {
		w.allow(w.UpdateApp(app.Number, config.Caller{Admin: true}, pick(w, append(leaves, "")...), pick(w, nil, new(int32(4)))))
	}
}

func (w *Workload) reconfigure() { w.Must(w.Reconfigure(w.configuration())) }
