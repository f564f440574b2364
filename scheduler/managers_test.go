package scheduler_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	. "capstan/scheduler/schedulertest"
	"capstan/scheduler/state"
)

func yarnCluster(t *testing.T, settings ...string) *Cluster {
	return New(t, Properties(append([]string{"root.queues=a", "root.a.capacity=100", "maximum-am-resource-percent=1"}, settings...)...))
}

// yarnMaster plays the master of a YARN application.
type yarnMaster struct {
	*Cluster
	scheduler.Attempt
	responseID uint32
}

// startMaster places, starts and registers the master of an application's newest attempt.
func startMaster(c *Cluster, app uint32, managers ...*Manager) *yarnMaster {
	c.T.Helper()
	c.Schedule()
	errands := c.TakeErrands()
	launch := errands[len(errands)-1]
	for _, m := range managers {
		if m.Name == launch.Node.GetHost()+":8041" {
			m.Running = append(m.Running, launch.ID.Container)
		}
	}
	am := &yarnMaster{Cluster: c, Attempt: scheduler.Attempt{App: app, Number: launch.ID.Attempt}}
	if registered, err := c.RegisterMaster(am.Attempt); !registered || launch.Stop {
		c.T.Fatalf("after %+v the master cannot register: %v", launch, err)
	}
	return am
}

func (am *yarnMaster) call(beat scheduler.Heartbeat) scheduler.Answer {
	am.T.Helper()
	beat.ResponseID = am.responseID
	answer, err := am.Allocate(am.Attempt, beat)
	am.Must(err)
	am.responseID = answer.ResponseID
	return answer
}

func (am *yarnMaster) obtain(count uint32, size resource.Amounts) (granted []ids.Container) {
	am.T.Helper()
	am.call(scheduler.Heartbeat{Asks: []scheduler.Ask{{Count: count, Size: size}}})
	am.Schedule()
	for _, notice := range am.call(scheduler.Heartbeat{}).Notices {
		granted = append(granted, ids.Container{App: am.App, Attempt: notice.GetAttempt(), Sequence: notice.GetSequence()})
	}
	return granted
}

func (am *yarnMaster) ends() (statuses []int32) {
	am.T.Helper()
	for _, notice := range am.call(scheduler.Heartbeat{}).Notices {
		statuses = append(statuses, notice.GetEnded().GetExitStatus())
	}
	return statuses
}

func (am *yarnMaster) finish() {
	am.T.Helper()
	am.Must(am.DescribeMaster(am.Attempt, &logpb.MasterWord{FinalStatus: new(int32(1))}))
	am.Must(am.FinishMaster(am.Attempt, false, ""))
}

func wantSame[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachKindOfAppKeepsToItsKindOfNode(t *testing.T) {
	c := yarnCluster(t, "root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50", "root.a.maximum-capacity=50")
	c.Nodes(1, 8)
	m := c.Manager("h1", Size(20, 8))
	job, app := c.Job("ana", "a", 100, 1), c.Start(c.YarnApp("ana", "a"))
	granted := startMaster(c, app, m).obtain(100, Size(1, 1))
	// Each gets half of its own kind, though they share a user and a queue.
	if jobs := c.State().App(job).Containers(); jobs != 4 || len(granted) != 9 || c.State().NodeNamed("n1").Containers() != 4 {
		t.Fatalf("the job has %d containers and the application %d", jobs, len(granted))
	}
	queues, err := c.Queues("")
	if c.Must(err); queues[1].Guaranteed[resource.Memory] != 14<<10 || queues[1].Used[resource.Memory] != 14<<10 {
		t.Errorf("both kinds together give %+v", queues[1])
	}
	if _, err := c.AddManager(scheduler.Registration{Name: "n1", Capacity: Size(8, 8), Manager: &logpb.NodeManager{}}, scheduler.ManagerReport{}); !errors.Is(err, scheduler.ErrRefused) {
		t.Errorf("a NodeManager under an agent's name got %v", err)
	}
	if _, err := c.ManagerHeartbeat("n1", scheduler.ManagerReport{}); !errors.Is(err, scheduler.ErrUnregistered) {
		t.Errorf("a heartbeat under an agent's name got %v", err)
	}
}

func TestEachKindOfAppHasTheLimitsOnNumbersToItself(t *testing.T) {
	for _, limit := range []string{
		"root.max-parallel-apps=1", "root.a.max-parallel-apps=1", "user.max-parallel-apps=1",
		"maximum-applications=1", "root.a.maximum-applications=1", "root.a.user-limit-factor=0.0001",
	} {
		c := yarnCluster(t, limit)
		c.Nodes(1, 8)
		c.Start(c.YarnApp("ana", "a"))
		job := c.Job("ana", "a", 1, 1)
		if c.Schedule(); c.State().App(job).Containers() != 1 {
			t.Errorf("with %s the job waits: %s", limit, c.Explain(job).Message)
		}
		if second, err := c.Submit(c.YarnApp("ana", "a")); err == nil && c.State().App(second).Phase != state.Parked {
			t.Errorf("%s did not hold a second application back", limit)
		}
	}
}

func TestFinishedApplicationsPushNoJobOutOfTheHistory(t *testing.T) {
	c := yarnCluster(t, "yarn.resourcemanager.max-completed-applications=2")
	c.Kill(c.Job("ana", "a", 1, 1), "")
	for range 4 {
		c.Kill(c.Start(c.YarnApp("eve", "a")), "")
		c.Settle()
		c.Failover()
	}
	var remembered []uint32
	for app := range c.State().Apps(0) {
		remembered = append(remembered, app.Number)
	}
	wantSame(t, "remembered", remembered, 1, 4, 5)
}

func TestCoresCountOnNodeManagersOnlyUnderTheDominantCalculator(t *testing.T) {
	for calculator, want := range map[string]int{"Default": 15, "Dominant": 1} {
		c := yarnCluster(t, "resource-calculator=org.apache.hadoop.yarn.util.resource."+calculator+"ResourceCalculator")
		m := c.Manager("h1", Size(16, 4))
		if got := len(startMaster(c, c.Start(c.YarnApp("ana", "a")), m).obtain(100, Size(1, 2))); got != want {
			t.Errorf("%s gave %d containers, not %d", calculator, got, want)
		}
	}
}

func TestANodeManagerGetsNothingUntilItsFirstHeartbeat(t *testing.T) {
	c := yarnCluster(t)
	app, m := c.Start(c.YarnApp("ana", "a")), &Manager{Cluster: c, Name: "h1:8041"}
	_, err := c.AddManager(ManagerAt("h1", Size(8, 8)), scheduler.ManagerReport{})
	c.Must(err)
	if c.Schedule(); c.HasErrands() {
		t.Fatal("a master was placed on a node that may not have its keys yet")
	}
	m.Beat()
	startMaster(c, app, m)
}

func TestIdleHeartbeatsAreNotLogged(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	m.Running = append(m.Running, am.obtain(2, Size(1, 1))...)
	m.Beat()
	am.ends()
	c.Failover()
	for range 5 {
		c.Run(time.Second)
		m.Beat()
		am.call(scheduler.Heartbeat{Progress: 0.5})
	}
	if records := c.Drain().Records; len(records) > 0 || c.Progress(am.App) != 0.5 {
		t.Errorf("progress is %v, after the records %v", c.Progress(am.App), records)
	}
}

func TestOnlyAContainerThatRanAndStaysUnlistedIsLost(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	granted, before := am.obtain(2, Size(1, 1)), m.Say()
	m.Running = append(m.Running, granted[0])
	m.Beat()
	for range 5 {
		// A heartbeat that was held through an election comes after a newer one.
		_, err := c.ManagerHeartbeat(m.Name, before)
		c.Must(err)
		c.Run(time.Second)
		m.Beat()
	}
	wantSame(t, "ends after late heartbeats", am.ends())
	m.Running = m.Running[:1]
	for range 4 {
		m.Beat()
		c.Run(time.Second)
	}
	wantSame(t, "ends", am.ends(), scheduler.ExitAborted)
	if c.State().Container(granted[1]) == nil {
		t.Error("a container that was never started was lost")
	}
}

func TestARegistrationAloneLosesNoContainer(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	app := c.State().App(c.Start(c.YarnApp("ana", "a")))
	startMaster(c, app.Number, m)
	registerEmpty := func() {
		_, err := c.AddManager(ManagerAt("h1", Size(8, 8)), scheduler.ManagerReport{})
		c.Must(err)
		for range 4 {
			wantSame(t, "kills", m.Beat().Kill)
			c.Run(time.Second)
		}
	}
	if registerEmpty(); app.Attempt != 1 {
		t.Fatal("a late copy of a registration ended the master")
	}
	m.Running = nil
	if registerEmpty(); app.Attempt != 2 {
		t.Fatal("the master outlived its NodeManager's restart")
	}
}

func TestAnEndIsToldOnceHoweverOftenItIsReported(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	// It starts and ends between two heartbeats.
	id := am.obtain(1, Size(1, 1))[0]
	m.End(id, 3)
	_, err := c.ManagerHeartbeat(m.Name, m.Say())
	c.Must(err)
	c.Failover()
	wantSame(t, "forgotten at once", m.Beat().Forget)
	wantSame(t, "ends", am.ends(), 3)
	wantSame(t, "later ends", am.ends())
	c.Run(10 * time.Second)
	wantSame(t, "forgotten", m.Beat().Forget, c.Stamped(id))
}

func TestWhatTheClusterDoesNotKnowIsKilledAndCleanedUp(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	id := am.obtain(1, Size(1, 1))[0]
	// The same numbers, from the ResourceManager before.
	foreign := ids.Stamped{Stamp: 7, Container: id}
	m.Report.Containers = []scheduler.Sighting{{Stamp: 7, Exit: scheduler.Exit{ID: id}}}
	orders := m.Beat()
	wantSame(t, "kills", orders.Kill, foreign)
	wantSame(t, "cleanups", orders.Finished, foreign.Of())
	if c.State().Container(id).Started() {
		t.Error("another cluster's container was taken for ours")
	}
	// Its master starts it after releasing it.
	am.call(scheduler.Heartbeat{Release: []ids.Container{id}})
	m.Running = append(m.Running, id)
	wantSame(t, "kills", m.Beat().Kill, c.Stamped(id))
}

func TestAFinishedMasterTidiesUpBeforeItsNodesDo(t *testing.T) {
	c := yarnCluster(t, "yarn.log-aggregation-enable=true")
	m := c.Manager("h1", Size(8, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	worker := am.obtain(1, Size(1, 1))[0]
	m.Running = append(m.Running, worker)
	m.Beat()
	am.finish()
	c.Failover()
	if orders := m.Beat(); len(orders.Kill)+len(orders.Finished) > 0 || c.HasErrands() {
		t.Fatalf("a master that had just finished met %+v", orders)
	}
	m.End(m.Running[0], 0)
	app := c.Stamped(worker).Of()
	// This answer is lost, and so is its leader.
	_, err := c.ManagerHeartbeat(m.Name, m.Say())
	c.Must(err)
	c.Failover()
	orders := m.Beat()
	wantSame(t, "kills", orders.Kill, c.Stamped(worker))
	wantSame(t, "cleanups", orders.Finished, app)
	m.End(worker, 143)
	wantSame(t, "cleanups once it has heard", m.Beat().Finished)
	earlier := c.State().Clone()
	m.Report.Logs = []scheduler.LogsReport{{App: app, Failed: true}}
	m.Beat()
	if record := c.State().App(am.App).Yarn; record.GetOpenVisits() != 0 || record.GetLogs() != logpb.LogsOutcome_LOGS_OUTCOME_FAILED || earlier.App(am.App).Yarn.GetOpenVisits() != 1 {
		t.Errorf("the record is %v, and that of an earlier clone %v", record, earlier.App(am.App).Yarn)
	}
	if launch := c.State().App(am.App).Spec.GetYarn().GetLaunch(); launch != nil {
		t.Errorf("its credentials outlast it: %s", launch)
	}
}

func TestTheLogsOfAStoppedNodeManagerTimeOutOnlyIfItStaysAway(t *testing.T) {
	for then, want := range map[string]logpb.LogsOutcome{
		"comes back": logpb.LogsOutcome_LOGS_OUTCOME_FINE, "stays away": logpb.LogsOutcome_LOGS_OUTCOME_TIMED_OUT, "is forgotten": logpb.LogsOutcome_LOGS_OUTCOME_TIMED_OUT,
	} {
		c := yarnCluster(t, "yarn.log-aggregation-enable=true")
		m := c.Manager("h1", Size(8, 8))
		app := c.Start(c.YarnApp("ana", "a"))
		startMaster(c, app, m)
		c.RemoveNode(c.State().NodeNamed(m.Name).Number, modelpb.NodeState_NODE_STATE_SHUTDOWN)
		c.Failover()
		c.Run(time.Minute)
		id := c.Stamped(m.Running[0]).Of()
		switch c.Kill(app, ""); then {
		case "comes back":
			m = c.Manager("h1", Size(8, 8))
			m.Report.Logs = []scheduler.LogsReport{{App: id}}
			m.Beat()
		case "stays away":
			c.Run(10 * time.Minute)
		default:
			c.Must(c.ForgetNode(m.Name))
		}
		if record := c.State().App(app).Yarn; record.GetOpenVisits() != 0 || record.GetLogs() != want {
			t.Errorf("when it %s, the logs are %v with %d visits open", then, record.GetLogs(), record.GetOpenVisits())
		}
	}
}

func TestACleanupIsRepeatedWhileARecoveredContainerIsListed(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	c.Kill(startMaster(c, c.Start(c.YarnApp("ana", "a")), m).App, "")
	_, err := c.AddManager(ManagerAt("h1", Size(8, 8)), m.Say())
	c.Must(err)
	app := c.Stamped(m.Running[0]).Of()
	wantSame(t, "cleanups", m.Beat().Finished, app)
	wantSame(t, "cleanups while it recovers", m.Beat().Finished, app)
	m.End(m.Running[0], 143)
	wantSame(t, "cleanups once it has recovered", m.Beat().Finished, app)
	wantSame(t, "later cleanups", m.Beat().Finished)
	wantSame(t, "visits", c.State().NodeNamed(m.Name).Visits)
}

func TestAFinishedMasterThatNeverExitsIsKilled(t *testing.T) {
	c := yarnCluster(t, "yarn.am.liveness-monitor.expiry-interval-ms=5000")
	m := c.Manager("h1", Size(8, 8))
	startMaster(c, c.Start(c.YarnApp("ana", "a")), m).finish()
	c.Run(6 * time.Second)
	wantSame(t, "kills", m.Beat().Kill, c.Stamped(m.Running[0]))
}

func TestAnUnhealthyNodeLeavesAndComesBack(t *testing.T) {
	c := yarnCluster(t)
	first := c.Manager("h1", Size(1, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), first)
	m := c.Manager("h2", Size(8, 8))
	m.Running = am.obtain(1, Size(1, 1))
	m.Beat()
	am.ends()
	m.Report.Health = scheduler.Health{Unhealthy: true, Complaint: "disk full"}
	m.Beat()
	c.Failover()
	node := c.State().NodeNamed(m.Name)
	answer := am.call(scheduler.Heartbeat{})
	if len(answer.Notices) != 1 || len(answer.Changed) != 1 || answer.Changed[0] != node || answer.Nodes != 1 || c.HealthOf(node).Complaint != "disk full" {
		t.Fatalf("the master was told %+v of a node that says %+v", answer, c.HealthOf(node))
	}
	wantSame(t, "kills", m.Beat().Kill, c.Stamped(m.Running[0]))
	m.Running, m.Report.Health = nil, scheduler.Health{}
	m.Beat()
	if answer := am.call(scheduler.Heartbeat{}); len(answer.Changed) != 1 || !node.Running() || len(am.obtain(1, Size(1, 1))) != 1 {
		t.Fatalf("after its recovery the master was told %+v", answer)
	}
	wantSame(t, "nodes told of again", am.call(scheduler.Heartbeat{}).Changed)

	m.Report.Health.Unhealthy = true
	m.Beat()
	c.Failover()
	c.Run(10 * time.Minute)
	if _, err := m.TryBeat(); c.State().NodeNamed(m.Name).State != modelpb.NodeState_NODE_STATE_LOST || !errors.Is(err, scheduler.ErrUnregistered) {
		t.Errorf("after ten minutes of silence its heartbeat got %v", err)
	}
}

func TestDecommissioningWaitsForAppsThatLeftFilesThere(t *testing.T) {
	c := yarnCluster(t)
	first := c.Manager("h1", Size(1, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), first)
	m := c.Manager("h2", Size(8, 8))
	m.End(am.obtain(1, Size(1, 1))[0], 0)
	m.Beat()
	am.ends()
	c.Amend("capstan.nodes.exclude=h2")
	if m.Beat(); len(am.obtain(1, Size(1, 1))) > 0 {
		t.Fatal("an excluded node got a container")
	}
	c.Amend("capstan.nodes.exclude=")
	if c.Schedule(); c.State().NodeNamed(m.Name).Containers() != 1 {
		t.Fatal("a node that was taken off the list got no container")
	}
	c.Amend("capstan.nodes.exclude=h2")
	c.Kill(am.App, "")
	m.Beat()
	if _, err := m.TryBeat(); !errors.Is(err, scheduler.ErrRefused) || c.State().NodeNamed(m.Name).State != modelpb.NodeState_NODE_STATE_DECOMMISSIONED {
		t.Fatalf("once it had cleaned up it got %v", err)
	}
	if _, err := c.AddManager(ManagerAt("h2", Size(8, 8)), scheduler.ManagerReport{}); !errors.Is(err, scheduler.ErrRefused) {
		t.Fatalf("its registration got %v", err)
	}
	c.Amend("capstan.nodes.exclude=")
	if node := c.State().NodeNamed(c.Manager("h2", Size(8, 8)).Name); c.ClosedReason(node.Number) != "" {
		t.Errorf("it came back %s", c.ClosedReason(node.Number))
	}
}

func TestDecommissioningEndsAtItsDeadline(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	c.Amend("capstan.nodes.exclude=h1")
	c.Decommission(new(5 * time.Second))
	c.Failover()
	c.Run(4 * time.Second)
	m.Beat()
	c.Run(time.Second)
	if _, err := m.TryBeat(); !errors.Is(err, scheduler.ErrRefused) || c.State().App(1).Attempt != 2 || c.State().App(1).FailedAttempts != 0 {
		t.Errorf("its heartbeat got %v, and the app is %+v", err, c.State().App(1))
	}
}

func TestDecommissioningEndsWhenTheNodeTurnsUnhealthy(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	c.Amend("capstan.nodes.exclude=h1")
	m.Report.Health.Unhealthy = true
	m.Beat()
	if _, err := m.TryBeat(); !errors.Is(err, scheduler.ErrRefused) || c.State().NodeNamed(m.Name).State != modelpb.NodeState_NODE_STATE_DECOMMISSIONED {
		t.Errorf("its heartbeat got %v, and it is %v", err, c.State().NodeNamed(m.Name).State)
	}
}

func TestLabelsComeFromTheHostMapOrIfAllowedFromTheNode(t *testing.T) {
	c := yarnCluster(t, "capstan.node-labels.added=x=exclusive y=exclusive", "capstan.node-labels.hosts=h1=x")
	m := c.Manager("h1", Size(8, 8))
	label := func() []string { return []string{c.State().NodeNamed(m.Name).Spec.GetLabel()} }
	m.Report.Label = new("y")
	m.Beat()
	wantSame(t, "its label", label(), "x")
	c.Amend("capstan.node-labels.hosts=")
	wantSame(t, "its label", label(), "")
	c.Amend("yarn.node-labels.configuration-type=distributed")
	m.Report.Label = new("y")
	m.Beat()
	if m.Report.Label = new("unheard-of"); m.Beat().LabelRefusal == nil {
		t.Error("a node made a label of its own")
	}
	wantSame(t, "its label", label(), "y")
}

func TestANodeManagerIsToldOfANewCapacity(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	c.Must(c.OverrideNode(m.Name, scheduler.Override{Capacity: Size(4, 2)}))
	c.Failover()
	if first, second := m.Beat().Capacity, m.Beat().Capacity; first == nil || *first != (resource.Vector{4096, 2}) || second != nil {
		t.Errorf("it was told %v and then %v", first, second)
	}
}

func TestSilentNodeManagersDoNotShieldDeadAgents(t *testing.T) {
	c := yarnCluster(t)
	c.Nodes(4, 8)
	for _, host := range []string{"h1", "h2", "h3", "h4"} {
		c.Silent[c.Manager(host, Size(8, 8)).Name] = true
	}
	c.Silent["n1"], c.Dead["n1"] = true, true
	c.Run(time.Minute)
	var lost []string
	for node := range c.State().Nodes(0) {
		if !node.Running() {
			lost = append(lost, node.Kind.String())
		}
	}
	wantSame(t, "lost", lost, state.Agents.String())
}
