package state

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

// Importer rebuilds a state from its Items, and derives what they leave out.
type Importer struct {
	state   *State
	cluster *logpb.ClusterItem
	app     *App
}

// NewImporter starts from an empty state.
func NewImporter() *Importer { return &Importer{state: New()} }

// Add takes in the next item.
func (im *Importer) Add(item *logpb.Item) error {
	switch it := item.GetKind().(type) {
	case *logpb.Item_Cluster:
		im.cluster = it.Cluster
		return nil
	case *logpb.Item_Node:
		return im.addNode(it.Node)
	case *logpb.Item_App:
		return im.addApp(it.App)
	case *logpb.Item_Runs:
		return im.addRuns(it.Runs)
	case *logpb.Item_Containers:
		return im.addContainers(it.Containers)
	case *logpb.Item_Reservation:
		return im.state.reserve(it.Reservation)
	default:
		return refuse("unknown kind of item")
	}
}

// Finish returns the state. The importer is spent afterwards.
func (im *Importer) Finish() (*State, error) {
	s, c := im.state, im.cluster
	if c.GetLastApp() < s.LastApp || c.GetLastNode() < s.LastNode {
		return nil, refuse("the numbers of apps or nodes would be given out again")
	}
	s.Founded, s.Epochs, s.Now, s.Types = c.GetFounded(), c.GetEpochs(), c.GetNow(), c.GetResourceTypes()
	s.Configs, s.Queues, s.Access = c.GetConfigs(), c.GetQueues(), c.GetAccess()
	s.LastApp, s.LastNode = c.GetLastApp(), c.GetLastNode()
	s.TokenKeys, s.ManagerChanges, s.promised = c.GetTokenKeys(), c.GetManagerChanges(), slices.Clone(c.GetPromised())
	for _, totals := range c.GetForgotten() {
		s.forgotten[totals.GetQueue()] = totals
	}
	for i, number := range s.promised {
		if number > s.LastApp || s.App(number) != nil || i > 0 && number <= s.promised[i-1] {
			return nil, refuse("app number %d would be given out again", number)
		}
	}
	for app := range s.Apps(0) {
		due := slices.Sorted(slices.Values(app.Retries))
		if len(due) > 0 && int(due[len(due)-1]) >= app.Latest.Len() {
			return nil, refuse("app %d would retry a task that never ran", app.Number)
		}
		for task := range uint32(app.Latest.Len()) {
			if _, again := slices.BinarySearch(due, task); !again {
				app.countFinal(app.History.At(app.Latest.At(task)))
			}
		}
	}
	return s, nil
}

func (im *Importer) addNode(item *logpb.NodeItem) error {
	if err := im.state.addNode(item.GetSpec()); err != nil {
		return err
	}
	node := im.state.Node(item.GetSpec().GetNode())
	node.DrainDeadline, node.Decommissioning, node.Complaint = item.GetDrainDeadline(), item.GetDecommissioning(), item.GetComplaint()
	node.Changed = item.GetChanged()
	for _, visit := range item.GetVisits() {
		node.Visits = append(node.Visits, visitOf(visit))
	}
	node.State, node.Silent, node.Restarting, node.Removed = item.GetState(), item.GetSilent(), item.GetRestarting(), item.GetRemoved()
	return nil
}

func (im *Importer) addApp(item *logpb.AppItem) error {
	if err := im.state.addApp(item.GetSpec()); err != nil {
		return err
	}
	app := im.state.App(item.GetSpec().GetApp())
	app.State, app.Diagnostics, app.Submitted, app.Finished = item.GetState(), item.GetDiagnostics(), item.GetSubmitted(), item.GetFinished()
	app.Attempt, app.Phase = item.GetAttempt(), Phase(item.GetPhase())
	app.LastContainer, app.LastAsk = item.GetLastContainer(), item.GetLastAsk()
	app.Retries, app.RunDiagnostics = item.GetRetryQueue(), item.GetRunDiagnostics()
	app.Master = Master{Registered: item.GetRegistered(), Answered: item.GetAnswered(), Notices: item.GetNotices(), Commands: item.GetCommands()}
	app.Queue, app.Priority, app.FailedAttempts, app.Preempted = item.GetQueue(), item.GetPriority(), item.GetFailedAttempts(), item.GetPreempted()
	app.MasterContainer = item.GetMasterContainer()
	if app.Yarn != nil {
		if app.Yarn = proto.CloneOf(item.GetYarn()); app.Yarn == nil || app.Phase != NoAttempt && app.LastAttempt() == nil {
			return refuse("app %d has no record of its attempts", app.Number)
		}
	}
	for _, command := range app.Commands {
		app.CommandBytes += proto.Size(command)
	}
	app.blacklist(item.GetBlacklist())
	for _, record := range item.GetAsks() {
		if record.GetAsk() > app.LastAsk || app.asks[record.GetAsk()] != nil {
			return refuse("the number of ask %d of app %d would be given out again", record.GetAsk(), app.Number)
		}
		ask := newAsk(record)
		ask.Count = record.GetCount()
		ask.setPlaces(record)
		app.asks[ask.Number] = ask
		if ask.Count > 0 {
			app.Outstanding = append(app.Outstanding, ask)
		}
	}
	slices.SortFunc(app.Outstanding, servingOrder)
	im.app = app
	return nil
}

func (im *Importer) addRuns(item *logpb.RunItems) error {
	n, nodes := len(item.GetSequence()), item.GetNode()
	folded := n == 1 && len(nodes) == chunkRuns
	if im.app == nil || len(item.GetTask()) != n || len(nodes) != n && !folded || len(item.GetState()) != n || len(item.GetExitStatus()) != n || len(item.GetAttempt()) != n {
		return refuse("runs without an app, or of uneven length")
	}
	for i, node := range nodes {
		listed := min(i, n-1)
		run := Run{Sequence: item.GetSequence()[listed], Task: item.GetTask()[listed]}.later(i-listed, node)
		if int(run.Task) > im.app.Latest.Len() {
			return refuse("task %d of app %d is out of order", run.Task, im.app.Number)
		}
		at := im.app.startRun(ids.Container{Attempt: item.GetAttempt()[listed], Sequence: run.Sequence}, run.Task, node)
		if outcome := item.GetState()[listed]; outcome != modelpb.RunState_RUN_STATE_RUNNING {
			im.app.History.end(at, outcome, item.GetExitStatus()[listed])
		}
	}
	return nil
}

func (im *Importer) addContainers(items *logpb.ContainerItems) error {
	app := im.app
	if app == nil {
		return refuse("containers without an app")
	}
	for _, item := range items.GetItems() {
		id := ids.Container{App: app.Number, Attempt: item.GetAttempt(), Sequence: item.GetSequence()}
		node, ask := im.state.Node(item.GetNode()), app.asks[item.GetAsk()]
		if node == nil || node.Kind != app.Kind() || ask == nil || !app.hasRun(item.GetRun(), id) {
			return refuse("container %v does not match its node, ask or run", id)
		}
		if id.Sequence > app.LastContainer || app.containers.position(id.Sequence) < len(app.containers.entries) {
			return refuse("the number of container %v is out of order, or would be given out again", id)
		}
		im.state.addContainer(app, node, ask, Container{
			ID: id, Allocated: item.GetAllocated(), Node: node.Number, Ask: ask.Number,
			Run: item.GetRun(), Phase: ContainerPhase(item.GetPhase()), locality: uint8(item.GetLocality()),
		})
		if item.GetWarned() != 0 {
			im.state.Warned[id] = item.GetWarned()
		}
	}
	return nil
}

// hasRun reports whether a container's run is its own, and has yet to end.
func (a *App) hasRun(at int32, id ids.Container) bool {
	if at < 0 || int(at) >= a.History.Len() {
		return at == noRun && !a.IsJob()
	}
	run := a.History.At(at)
	return run.Sequence == id.Sequence && run.State == modelpb.RunState_RUN_STATE_RUNNING
}
