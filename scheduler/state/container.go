package state

import (
	"iter"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

// ContainerPhase is how far a container has come. Snapshots store the numbers.
type ContainerPhase uint8

// The phases of a container, in order. A job's container begins as Running.
const (
	// Granted containers have not been told to their master yet.
	Granted ContainerPhase = iota
	// Acquired containers wait for their master to start them.
	Acquired
	Running
	// Stopping containers keep their room until the node reports their exit.
	Stopping
)

// Container is room on a node. A pointer to one is good only until the next record.
type Container struct {
	ID        ids.Container
	Allocated int64
	Node      uint32
	Ask       uint32
	// Run is the position in the app's Runs, or noRun.
	Run   int32
	Phase ContainerPhase

	links [lists]link
}

// Started reports whether the node has been told to run the container.
func (c *Container) Started() bool { return c.Phase >= Running }

// Container returns the container with an id, or nil.
func (s *State) Container(id ids.Container) *Container { return s.containers.find(id) }

// ContainersOf lists an app's containers, oldest first. The loop may end the one that it is at.
func (s *State) ContainersOf(app *App) iter.Seq[*Container] {
	return s.containers.walk(&app.containers, byApp)
}

// ContainersOn lists a node's containers, in no promised order. The loop may end the one that it is at.
func (s *State) ContainersOn(node *Node) iter.Seq[*Container] {
	return s.containers.walk(&node.containers, byNode)
}

func (s *State) allocate(r *logpb.ContainerAllocated) error {
	node, app, ask, err := s.placement(r.GetNode(), r.GetApp(), r.GetAsk())
	if err != nil {
		return err
	}
	reserved := node.Reserved.App != 0
	switch {
	case reserved && node.Reserved != AskRef{App: app.Number, Ask: ask.Number}:
		return refuse("node %d is reserved for another ask", node.Number)
	case !ask.Size.FitsIn(&node.Free):
		return refuse("node %d would be over-committed", node.Number)
	case reserved:
		s.dropReservation(node)
	}
	app.LastContainer++
	c := Container{
		ID:        ids.Container{App: app.Number, Attempt: app.Attempt, Sequence: app.LastContainer},
		Allocated: s.Now, Node: node.Number, Ask: ask.Number, Run: noRun,
	}
	if app.IsJob() {
		c.Phase, c.Run = Running, app.startRun(c.ID.Sequence, app.takeTask(), node.Number)
		app.State = modelpb.AppState_APP_STATE_RUNNING
	} else {
		app.Notices = append(app.Notices, &logpb.Notice{Sequence: c.ID.Sequence, Node: node.Spec.GetName(), Ask: ask.record()})
	}
	s.addContainer(app, node, ask, c)
	s.setCount(app, ask, ask.Count-1)
	return nil
}

func (s *State) addContainer(app *App, node *Node, ask *Ask, c Container) {
	s.containers.add(c, &app.containers, &node.containers)
	ask.containers++
	node.Free.Accumulate(&ask.Size, -1)
	app.usageOf(node.Spec.GetLabel()).Allocated.Accumulate(&ask.Size, 1)
	if !c.Started() {
		app.Unstarted++
	}
}

func (s *State) dropContainer(app *App, c *Container) {
	node, ask := s.Node(c.Node), app.asks[c.Ask]
	if !c.Started() {
		app.Unstarted--
	}
	node.Free.Accumulate(&ask.Size, 1)
	app.usageOf(node.Spec.GetLabel()).Allocated.Accumulate(&ask.Size, -1)
	ask.containers--
	app.dropIfUnused(ask)
	s.containers.remove(c, &app.containers, &node.containers)
}

func (s *State) containerIn(id ids.Container, phase ContainerPhase) (*Container, error) {
	c := s.Container(id)
	if c == nil || c.Phase != phase {
		return nil, refuse("container %v is unknown, or not in the phase for this", id)
	}
	return c, nil
}

func (s *State) stopContainer(id ids.Container) error {
	c, err := s.containerIn(id, Running)
	if err != nil {
		return err
	}
	c.Phase = Stopping
	return nil
}

func (s *State) endContainer(r *logpb.ContainerEnded) error {
	id := ids.Container{App: r.GetApp(), Attempt: r.GetAttempt(), Sequence: r.GetSequence()}
	c := s.Container(id)
	if c == nil {
		return refuse("container %v is unknown", id)
	}
	app := s.App(id.App)
	current := app.Phase == Active && app.Attempt == id.Attempt
	if r.GetAskAgain() {
		if !current {
			return refuse("the attempt of container %v has ended", id)
		}
		ask := app.asks[c.Ask]
		s.setCount(app, ask, min(ask.Count+1, MaxCount))
	}
	if c.Run != noRun {
		app.endRun(c.Run, r, r.GetAskAgain() && app.IsJob())
	}
	if current && !app.IsJob() {
		app.noteEnd(c, s.Node(c.Node), r)
	}
	s.dropContainer(app, c)
	return nil
}
