package state

import (
	"iter"

	"google.golang.org/protobuf/proto"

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
	// Acquired containers wait for their master to start them, or on a NodeManager to be seen running.
	Acquired
	Running
	// Stopping containers keep their room until the node reports their exit.
	Stopping
	// Preempted containers are stopping too.
	Preempted
)

// Container is room on a node. A pointer to one is good only until the next record.
type Container struct {
	ID        ids.Container
	Allocated int64
	Node      uint32
	Ask       uint32
	// Run is the position in the app's Runs, or noRun.
	Run      int32
	Phase    ContainerPhase
	locality uint8

	// previous and next link the containers of its node.
	previous, next slot
}

// Started reports whether the node has been told to run the container.
func (c *Container) Started() bool { return c.Phase >= Running }

// Leaving reports whether the node has been told to end the container.
func (c *Container) Leaving() bool { return c.Phase >= Stopping }

// Container returns the container with an id, or nil.
func (s *State) Container(id ids.Container) *Container {
	if app := s.App(id.App); app != nil {
		if at := app.containers.find(id.Sequence); at != 0 && s.containers.at(at).ID == id {
			return s.containers.at(at)
		}
	}
	return nil
}

// ContainersOf lists an app's containers, oldest first. The loop may end the one that it is at.
func (s *State) ContainersOf(app *App) iter.Seq[*Container] {
	return app.containers.walk(&s.containers)
}

// NewestOf lists an app's containers, newest first.
func (s *State) NewestOf(app *App) iter.Seq[*Container] {
	return app.containers.walkBack(&s.containers)
}

// ContainersOn lists a node's containers, in no promised order. The loop may end the one that it is at.
func (s *State) ContainersOn(node *Node) iter.Seq[*Container] {
	return s.containers.walk(&node.containers)
}

func (s *State) allocate(r *logpb.ContainerAllocated) error {
	node, app, ask, err := s.placement(r.GetNode(), r.GetApp(), r.GetAsk())
	if err != nil {
		return err
	}
	reserved := len(node.Reservations) > 0
	switch {
	case reserved && node.ReservedFor(app.Number, ask.Number) < 0:
		return refuse("node %d is reserved for another ask", node.Number)
	case !ask.Size.FitsIn(&node.Free):
		return refuse("node %d would be over-committed", node.Number)
	case reserved:
		app.dropReservation(node, ask)
	}
	app.LastContainer = max(app.LastContainer, s.sequenceFloor()) + 1
	c := Container{
		ID:        ids.Container{App: app.Number, Attempt: app.Attempt, Sequence: app.LastContainer},
		Allocated: s.Now, Node: node.Number, Ask: ask.Number, Run: noRun, locality: uint8(r.GetLocality()),
	}
	switch {
	case app.IsJob():
		c.Phase, c.Run = Running, app.startRun(c.ID, app.takeTask(), node.Number)
		app.State = modelpb.AppState_APP_STATE_RUNNING
	case ask.Master && app.Yarn != nil:
		app.MasterContainer, c.Phase = c.ID.Sequence, Acquired
		app.LastAttempt().Container, app.LastAttempt().Node = c.ID.Sequence, node.Spec.GetManager()
	case ask.Master:
		app.MasterContainer = c.ID.Sequence
		app.run(&c, app.Spec.GetMasterCommand())
	default:
		app.notify(&c, node).Ask = ask.grantTerms()
	}
	app.meter(s.Now)
	s.addContainer(app, node, ask, c)
	ask.countPlaces(node, r.GetLocality(), -1)
	s.setCount(app, ask, ask.Count-1)
	return nil
}

func (s *State) addContainer(app *App, node *Node, ask *Ask, c Container) {
	app.containers.add(c.ID.Sequence, s.containers.add(c, &node.containers))
	ask.containers++
	app.count(node, &c, 1)
}

func (s *State) dropContainer(app *App, c *Container) {
	node, ask := s.Node(c.Node), app.Ask(c.Ask)
	app.meter(s.Now)
	app.count(node, c, -1)
	ask.containers--
	app.dropIfUnused(ask)
	delete(s.Warned, c.ID)
	if command := app.Commands[c.ID.Sequence]; command != nil {
		app.CommandBytes -= proto.Size(command)
		delete(app.Commands, c.ID.Sequence)
	}
	s.containers.remove(app.containers.remove(c.ID.Sequence), &node.containers)
}

// count adds a container, in its present phase, to the totals of its app and node, or takes it away.
func (a *App) count(node *Node, c *Container, sign int64) {
	size := &a.Ask(c.Ask).Size
	if node.Free.Accumulate(size, -sign); c.Leaving() {
		node.Leaving.Accumulate(size, sign)
	}
	if a.charge(node.label, c, sign); !c.Started() {
		a.Unstarted += int(sign)
	}
}

func (s *State) markLeaving(app *App, c *Container, phase ContainerPhase) {
	node := s.Node(c.Node)
	app.count(node, c, -1)
	c.Phase = phase
	app.count(node, c, 1)
	delete(s.Warned, c.ID)
}

func (s *State) containerIn(id ids.Container, phase ContainerPhase) (*Container, error) {
	c := s.Container(id)
	if c == nil || c.Phase != phase {
		return nil, refuse("container %v is unknown, or not in the phase for this", id)
	}
	return c, nil
}

func (s *State) stopContainer(r *logpb.ContainerStopping) error {
	c, err := s.containerIn(ids.FromProto(r.GetId()), Running)
	if err != nil {
		return err
	}
	app, phase := s.App(c.ID.App), Stopping
	if r.GetPreempted() {
		phase = Preempted
		app.countPreempted(c)
	}
	s.markLeaving(app, c, phase)
	return nil
}

func (s *State) warn(r *logpb.ContainerWarned) error {
	id := ids.FromProto(r.GetId())
	c := s.Container(id)
	if c == nil || c.Leaving() {
		return refuse("container %v is unknown or stopping", id)
	}
	if r.GetWithdrawn() {
		delete(s.Warned, id)
		return nil
	}
	s.Warned[id] = s.Now
	if app := s.App(id.App); app.Registered {
		app.notify(c, s.Node(c.Node))
	}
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
		ask := app.Ask(c.Ask)
		ask.countPlaces(s.Node(c.Node), logpb.Locality(c.locality), 1)
		s.setCount(app, ask, min(ask.Count+1, MaxCount))
	}
	if c.Run != noRun {
		app.endRun(c.Run, r, r.GetAskAgain() && app.IsJob())
	}
	if !c.Started() && r.GetOutcome() == modelpb.RunState_RUN_STATE_PREEMPTED {
		app.countPreempted(c)
	}
	if !app.IsJob() && (current || app.Spec.GetKeepContainers() && !app.Ended()) && !app.Ask(c.Ask).Master {
		app.noteEnd(c, s.Node(c.Node), r)
	}
	s.dropContainer(app, c)
	return nil
}
