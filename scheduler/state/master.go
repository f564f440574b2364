package state

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

// Master is what an attempt's master has been told, and what it has yet to hear.
type Master struct {
	Registered bool
	// Answered describes the last allocate reply, which held the first Delivered notices. It may be nil.
	Answered *logpb.MasterAnswered
	Notices  []*logpb.Notice
	// Commands holds, by sequence number, what each running container was started with.
	Commands map[uint64]*modelpb.Command
	// CommandBytes is their encoded size.
	CommandBytes int
	// MasterContainer is the sequence number of the container that the master runs in, or 0.
	MasterContainer uint64
	// Blacklist holds names of nodes and racks.
	Blacklist map[string]bool
}

func (m *Master) clone() Master {
	c := *m
	c.Notices, c.Commands, c.Blacklist = slices.Clone(m.Notices), maps.Clone(m.Commands), maps.Clone(m.Blacklist)
	return c
}

// succeeded is shared by the notices of most ends.
var succeeded = &logpb.ContainerEnded{Outcome: modelpb.RunState_RUN_STATE_SUCCEEDED}

// noteEnd tells the master of a container's end, or takes back a grant that it never heard of.
func (m *Master) noteEnd(c *Container, node *Node, ended *logpb.ContainerEnded) {
	if c.Phase == Granted {
		m.Notices = slices.DeleteFunc(m.Notices, func(n *logpb.Notice) bool { return n.GetSequence() == c.ID.Sequence })
	} else if ended.GetOutcome() == succeeded.GetOutcome() && ended.GetExitStatus() == 0 && ended.GetDiagnostics() == "" {
		m.notify(c, node).Ended = succeeded
	} else {
		m.notify(c, node).Ended = &logpb.ContainerEnded{Outcome: ended.GetOutcome(), ExitStatus: ended.GetExitStatus(), Diagnostics: ended.GetDiagnostics()}
	}
}

// notify adds a notice of a container, for the caller to complete.
func (m *Master) notify(c *Container, node *Node) *logpb.Notice {
	notice := &logpb.Notice{Attempt: c.ID.Attempt, Sequence: c.ID.Sequence, Node: node.Spec.GetName()}
	m.Notices = append(m.Notices, notice)
	return notice
}

func (s *State) changeBlacklist(r *logpb.BlacklistChanged) error {
	app, err := s.appIn(r.GetApp(), Pending, Active)
	if err != nil {
		return err
	}
	app.blacklist(r.GetAdd())
	for _, name := range r.GetRemove() {
		delete(app.Blacklist, name)
	}
	return nil
}

func (m *Master) blacklist(names []string) {
	for _, name := range names {
		if m.Blacklist == nil {
			m.Blacklist = map[string]bool{}
		}
		m.Blacklist[name] = true
	}
}

func (s *State) registerMaster(number uint32) error {
	app, err := s.appIn(number, Active)
	if err != nil {
		return err
	}
	app.Registered, app.State = true, modelpb.AppState_APP_STATE_RUNNING
	if last := app.LastAttempt(); last != nil {
		last.Launched, app.Yarn.NodesSeen = cmp.Or(last.Launched, s.Now), s.ManagerChanges
	}
	return nil
}

func (s *State) answerMaster(r *logpb.MasterAnswered) error {
	app, err := s.appIn(r.GetApp(), Active)
	if err != nil {
		return err
	}
	unacknowledged := int64(app.Answered.GetDelivered()) - int64(r.GetAcknowledged())
	if unacknowledged < 0 || int64(r.GetDelivered()) < unacknowledged || int(r.GetAcknowledged())+int(r.GetDelivered()) > len(app.Notices) {
		return refuse("app %d does not have those notices", app.Number)
	}
	if app.Answered = r; r.GetAcknowledged() > 0 {
		// A mere slice of them would keep the acknowledged ones in memory.
		app.Notices = slices.Clone(app.Notices[r.GetAcknowledged():])
	}
	if app.Yarn != nil {
		app.Yarn.NodesSeen = max(app.Yarn.NodesSeen, r.GetNodesUntil())
	}
	for _, notice := range app.Notices[:r.GetDelivered()] {
		if notice.GetAsk() == nil {
			continue
		}
		c := s.Container(ids.Container{App: app.Number, Attempt: notice.GetAttempt(), Sequence: notice.GetSequence()})
		if c != nil && c.Phase == Granted {
			c.Phase = Acquired
		}
	}
	return nil
}

func (s *State) startContainer(r *logpb.ContainerStarted) error {
	c, err := s.containerIn(ids.FromProto(r.GetId()), Acquired)
	if err != nil {
		return err
	}
	app := s.App(c.ID.App)
	app.Unstarted--
	app.run(c, r.GetCommand())
	if last := app.LastAttempt(); last != nil && last.Container == c.ID.Sequence {
		last.Launched = s.Now
	}
	return nil
}

// run starts a command in a container of an app that has a master.
func (a *App) run(c *Container, command *modelpb.Command) {
	if c.Phase = Running; command != nil {
		if a.Commands == nil {
			a.Commands = map[uint64]*modelpb.Command{}
		}
		a.Commands[c.ID.Sequence] = command
		a.CommandBytes += proto.Size(command)
	}
	if a.History.Len() < maxMasterRuns {
		c.Run = a.startRun(c.ID, a.takeTask(), c.Node)
	}
}
