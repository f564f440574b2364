package scheduler

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// ErrOutOfStep marks a call that echoes neither the last answer nor the one before.
var ErrOutOfStep = errors.New("out of step")

// Attempt names an app's master. A Number of 0 means whichever attempt is current.
type Attempt struct{ App, Number uint32 }

// Heartbeat is a master's allocate call.
type Heartbeat struct {
	// ResponseID echoes the last answer that the master has received.
	ResponseID uint32
	Asks       []Ask
	Release    []ids.Container
	// Blacklist and Unblacklist hold names of nodes and racks.
	Blacklist, Unblacklist []string
	// Progress is from 0 to 1. It is only shown, and never logged.
	Progress float32
}

// Idle reports whether the call changes nothing.
func (beat Heartbeat) Idle() bool {
	return len(beat.Asks)+len(beat.Release)+len(beat.Blacklist)+len(beat.Unblacklist) == 0
}

// Answer is the reply to a Heartbeat.
type Answer struct {
	ResponseID uint32
	Notices    []*logpb.Notice
	Headroom   resource.Vector
	Nodes      int
	// Changed holds the NodeManagers that have become usable, or ceased to be.
	Changed []*state.Node
}

// Start is a command for a granted container.
type Start struct {
	ID      ids.Container
	Command *modelpb.Command
}

// NextResponseID wraps as YARN's ids do.
func NextResponseID(id uint32) uint32 { return (id + 1) % (1 << 31) }

// master finds an app whose master may call, and notes that it is alive.
func (s *Scheduler) master(attempt Attempt) (*app, error) {
	s.Settle()
	number := attempt.App
	switch a := s.state.App(number); {
	case a == nil:
		return nil, fmt.Errorf("%w: %s", ErrNotFound, s.AppName(number))
	case a.IsJob():
		return nil, fmt.Errorf("%w: %s is a job, and has no master", ErrInvalid, s.AppName(number))
	case a.Ended():
		return nil, fmt.Errorf("%w: %s has ended, so its master should stop: %s", ErrRefused, s.AppName(number), a.Diagnostics)
	case attempt.Number != 0 && attempt.Number != a.Attempt:
		return nil, fmt.Errorf("%w: attempt %d of %s is not its current one, %d, so its master should stop", ErrRefused, attempt.Number, s.AppName(number), a.Attempt)
	}
	a := s.apps.Get(number)
	a.heard = s.now
	return a, nil
}

func (s *Scheduler) registeredMaster(attempt Attempt) (*app, error) {
	a, err := s.master(attempt)
	if err == nil && !a.Registered {
		return nil, fmt.Errorf("%w: the master of %s must register first", ErrRefused, s.AppName(a.Number))
	}
	return a, err
}

// RegisterMaster registers a master if its app is active, and reports whether it is. Repeating it is harmless.
func (s *Scheduler) RegisterMaster(attempt Attempt) (bool, error) {
	a, err := s.master(attempt)
	if err != nil {
		return false, err
	}
	if MasterDue(a.App) && !a.Registered {
		s.emit(&logpb.Record{Kind: &logpb.Record_MasterRegistered{MasterRegistered: a.Number}})
		s.touchApp(a)
		s.masterArrived(a)
	}
	return a.Registered, nil
}

// AllocationRange returns the smallest and the largest container that an unfinished app may ask for.
func (s *Scheduler) AllocationRange(number uint32) (minimum, maximum resource.Vector) {
	a := s.apps.Get(number)
	return s.calc.Step, s.MaximumAllocation(a.queue.Queue, a.user.kind)
}

// HasNews reports whether a heartbeat without changes would be answered with more than an echo.
func HasNews(a *state.App, responseID uint32) bool {
	return !a.Registered || responseID != a.Answered.GetResponseId() || len(a.Notices) > int(a.Answered.GetDelivered())
}

// Allocate takes in a master's releases and asks, and answers with its grants
// and finished containers. A repeat gets the same notices again, and its
// changes take effect once. A call with nothing to say or hear costs no record.
func (s *Scheduler) Allocate(attempt Attempt, beat Heartbeat) (Answer, error) {
	a, err := s.registeredMaster(attempt)
	if err != nil {
		return Answer{}, err
	}
	last := a.Answered
	repeat := last != nil && NextResponseID(beat.ResponseID) == last.GetResponseId()
	if !repeat && beat.ResponseID != last.GetResponseId() {
		return Answer{}, fmt.Errorf("%w: response id %d is %w; the last one given was %d", ErrRefused, beat.ResponseID, ErrOutOfStep, last.GetResponseId())
	}
	a.progress = beat.Progress
	next := &logpb.MasterAnswered{
		App: a.Number, ResponseId: last.GetResponseId(), Delivered: last.GetDelivered(), RequestHash: beat.hash(),
		NodesAfter: last.GetNodesAfter(), NodesUntil: last.GetNodesUntil(),
	}
	changes := !beat.Idle() && (!repeat || next.RequestHash != last.GetRequestHash())
	if changes {
		if err := s.applyChanges(a, beat); err != nil {
			return Answer{}, err
		}
	}
	if !repeat {
		next.ResponseId, next.Acknowledged = NextResponseID(beat.ResponseID), last.GetDelivered()
		next.Delivered = uint32(min(len(a.Notices)-int(next.Acknowledged), maxNotices))
		if a.Yarn != nil {
			next.NodesAfter, next.NodesUntil = a.Yarn.GetNodesSeen(), s.state.ManagerChanges
		}
	}
	// The last reply's nodes count too, since only a record ends their being told again.
	if nodes := next.NodesUntil > next.NodesAfter || last.GetNodesUntil() > last.GetNodesAfter(); changes || !repeat && (nodes || next.Acknowledged+next.Delivered > 0) {
		s.emit(&logpb.Record{Kind: &logpb.Record_MasterAnswered{MasterAnswered: next}})
	}
	s.Settle()
	return Answer{
		ResponseID: a.Answered.GetResponseId(), Notices: slices.Clone(a.Notices[:a.Answered.GetDelivered()]),
		Headroom: s.headroom(a), Nodes: s.fleets[a.user.kind].nodes, Changed: s.changedNodes(a.Answered),
	}, nil
}

func (s *Scheduler) changedNodes(answer *logpb.MasterAnswered) (changed []*state.Node) {
	if answer.GetNodesUntil() > answer.GetNodesAfter() {
		for n := range s.state.Nodes(0) {
			if n.Changed > answer.GetNodesAfter() && n.Changed <= answer.GetNodesUntil() {
				changed = append(changed, n)
			}
		}
	}
	return changed
}

func (beat Heartbeat) hash() uint64 {
	hash := fnv.New64a()
	for _, ask := range beat.Asks {
		_, _ = fmt.Fprintln(hash, ask.Priority, ask.RequestID, ask.Size, ask.Label, ask.Count, ask.Place, ask.Strict)
	}
	_, _ = fmt.Fprint(hash, beat.Release, beat.Blacklist, beat.Unblacklist)
	return hash.Sum64()
}

// StartContainers runs commands in containers that the master has been told of.
// It passes over those that it has started before, and returns those that have ended.
func (s *Scheduler) StartContainers(attempt Attempt, starts []Start) (ended []ids.Container, err error) {
	a, err := s.registeredMaster(attempt)
	if err != nil {
		return nil, err
	}
	bytes := a.CommandBytes
	for _, start := range starts {
		c := s.state.Container(start.ID)
		if c != nil && !c.Started() {
			bytes += proto.Size(start.Command)
		}
		if bytes > maxMasterCommandBytes {
			return nil, fmt.Errorf("%w: the commands of an app's running containers can have %d MiB in all; pass large input in files", ErrRefused, maxMasterCommandBytes>>20)
		}
		if start.ID.App != a.Number || start.ID.Sequence > a.LastContainer || c != nil && c.Phase == state.Granted {
			return nil, fmt.Errorf("%w: %s has not been granted to this master", ErrInvalid, s.state.ContainerName(start.ID))
		}
		if err := checkCommand(start.Command); err != nil {
			return nil, err
		}
	}
	for _, start := range starts {
		if c := s.state.Container(start.ID); c == nil {
			ended = append(ended, start.ID)
		} else if c.Phase == state.Acquired {
			s.emit(&logpb.Record{Kind: &logpb.Record_ContainerStarted{ContainerStarted: &logpb.ContainerStarted{Id: c.ID.Proto(), Command: start.Command}}})
			s.orderLaunch(c)
			s.touchApp(a)
		}
	}
	return ended, nil
}

// FinishMaster ends an app as its master says. Repeating it is harmless.
func (s *Scheduler) FinishMaster(attempt Attempt, failed bool, diagnostics string) error {
	final := modelpb.AppState_APP_STATE_FINISHED
	if failed {
		final = modelpb.AppState_APP_STATE_FAILED
	}
	if a := s.state.App(attempt.App); a != nil && !a.IsJob() && a.State == final {
		return nil
	}
	a, err := s.master(attempt)
	if err == nil {
		s.end(a, final, diagnostics)
	}
	return err
}
