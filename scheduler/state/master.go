package state

import (
	"maps"
	"slices"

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
}

func (m *Master) clone() Master {
	c := *m
	c.Notices, c.Commands = slices.Clone(m.Notices), maps.Clone(m.Commands)
	return c
}

// noteEnd tells the master of a container's end, or takes back a grant that it never heard of.
func (m *Master) noteEnd(c *Container, node *Node, ended *logpb.ContainerEnded) {
	delete(m.Commands, c.ID.Sequence)
	if c.Phase == Granted {
		at := slices.IndexFunc(m.Notices, func(n *logpb.Notice) bool { return n.GetSequence() == c.ID.Sequence })
		m.Notices = slices.Delete(m.Notices, at, at+1)
		return
	}
	m.Notices = append(m.Notices, &logpb.Notice{Sequence: c.ID.Sequence, Node: node.Spec.GetName(), Ended: ended})
}

func (s *State) registerMaster(number uint32) error {
	app, err := s.appIn(number, Active)
	if err != nil {
		return err
	}
	app.Registered, app.State = true, modelpb.AppState_APP_STATE_RUNNING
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
	app.Answered, app.Notices = r, app.Notices[r.GetAcknowledged():]
	for _, notice := range app.Notices[:r.GetDelivered()] {
		c := s.Container(ids.Container{App: app.Number, Attempt: app.Attempt, Sequence: notice.GetSequence()})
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
	c.Phase = Running
	app.Unstarted--
	if app.Commands == nil {
		app.Commands = map[uint64]*modelpb.Command{}
	}
	app.Commands[c.ID.Sequence] = r.GetCommand()
	if len(app.History) < maxMasterRuns {
		c.Run = app.startRun(c.ID.Sequence, app.takeTask(), c.Node)
	}
	return nil
}
