package scheduler

import (
	"fmt"
	"hash/fnv"
	"slices"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Ask is one row of a master's table of asks. Its count replaces the outstanding one.
type Ask struct {
	Priority  int32
	RequestID int64
	Size      resource.Amounts
	Label     string
	Count     uint32
}

// Heartbeat is a master's allocate call.
type Heartbeat struct {
	// ResponseID echoes the last answer that the master has received.
	ResponseID uint32
	Asks       []Ask
	Release    []ids.Container
}

// Answer is the reply to a Heartbeat.
type Answer struct {
	ResponseID uint32
	Notices    []*logpb.Notice
	Headroom   resource.Vector
	Nodes      int
}

// Start is a command for a granted container.
type Start struct {
	ID      ids.Container
	Command *modelpb.Command
}

// responseIDs is where response ids wrap, as in YARN.
const responseIDs = 1 << 31

// master finds an app whose master may call, and notes that it is alive.
func (s *Scheduler) master(number uint32) (*app, error) {
	s.Settle()
	switch a := s.state.App(number); {
	case a == nil:
		return nil, fmt.Errorf("%w: %s", ErrNotFound, s.AppName(number))
	case a.IsJob():
		return nil, fmt.Errorf("%w: %s is a job, and has no master", ErrInvalid, s.AppName(number))
	case a.Ended():
		return nil, fmt.Errorf("%w: %s has ended, so its master should stop: %s", ErrRefused, s.AppName(number), a.Diagnostics)
	}
	a := s.apps[number]
	a.heard = s.now
	return a, nil
}

func (s *Scheduler) registeredMaster(number uint32) (*app, error) {
	a, err := s.master(number)
	if err == nil && !a.Registered {
		return nil, fmt.Errorf("%w: the master of %s must register first", ErrRefused, s.AppName(number))
	}
	return a, err
}

// RegisterMaster registers a master if its app is active, and reports whether it is. Repeating it is harmless.
func (s *Scheduler) RegisterMaster(number uint32) (bool, error) {
	a, err := s.master(number)
	if err != nil {
		return false, err
	}
	if a.Phase == state.Active && !a.Registered {
		s.emit(&logpb.Record{Kind: &logpb.Record_MasterRegistered{MasterRegistered: number}})
		s.touchApp(a)
	}
	return a.Registered, nil
}

// AllocationRange returns the smallest and the largest container that an unfinished app may ask for.
func (s *Scheduler) AllocationRange(number uint32) (minimum, maximum resource.Vector) {
	return s.calc.Step, s.maximumAllocation(s.apps[number].queue)
}

// HasNews reports whether a heartbeat without changes would be answered with more than an echo.
func HasNews(a *state.App, responseID uint32) bool {
	return !a.Registered || responseID != a.Answered.GetResponseId() || len(a.Notices) > int(a.Answered.GetDelivered())
}

// Allocate takes in a master's releases and asks, and answers with its grants
// and finished containers. A repeat gets the same notices again, and its
// changes take effect once. A call with nothing to say or hear costs no record.
func (s *Scheduler) Allocate(number uint32, beat Heartbeat) (Answer, error) {
	a, err := s.registeredMaster(number)
	if err != nil {
		return Answer{}, err
	}
	last := a.Answered
	repeat := last != nil && (beat.ResponseID+1)%responseIDs == last.GetResponseId()
	if !repeat && beat.ResponseID != last.GetResponseId() {
		return Answer{}, fmt.Errorf("%w: response id %d is out of step; the last one given was %d", ErrRefused, beat.ResponseID, last.GetResponseId())
	}
	next := &logpb.MasterAnswered{App: number, ResponseId: last.GetResponseId(), Delivered: last.GetDelivered(), RequestHash: beat.hash()}
	changes := len(beat.Asks)+len(beat.Release) > 0 && (!repeat || next.RequestHash != last.GetRequestHash())
	if changes {
		if err := s.applyChanges(a, beat); err != nil {
			return Answer{}, err
		}
	}
	if !repeat {
		next.ResponseId, next.Acknowledged = (beat.ResponseID+1)%responseIDs, last.GetDelivered()
		next.Delivered = uint32(min(len(a.Notices)-int(next.Acknowledged), maxNotices))
	}
	if changes || !repeat && next.Acknowledged+next.Delivered > 0 {
		s.emit(&logpb.Record{Kind: &logpb.Record_MasterAnswered{MasterAnswered: next}})
	}
	s.Settle()
	return Answer{
		ResponseID: a.Answered.GetResponseId(), Notices: slices.Clone(a.Notices[:a.Answered.GetDelivered()]),
		Headroom: s.headroom(a), Nodes: len(s.nodes),
	}, nil
}

func (beat Heartbeat) hash() uint64 {
	hash := fnv.New64a()
	for _, ask := range beat.Asks {
		_, _ = fmt.Fprintln(hash, ask.Priority, ask.RequestID, ask.Size, ask.Label, ask.Count)
	}
	_, _ = fmt.Fprint(hash, beat.Release)
	return hash.Sum64()
}

// applyChanges checks every ask before it changes anything.
func (s *Scheduler) applyChanges(a *app, beat Heartbeat) error {
	if len(beat.Asks) > maxAsks || len(beat.Release) > maxNotices {
		return fmt.Errorf("%w: one call can hold %d asks and %d releases", ErrInvalid, maxAsks, maxNotices)
	}
	records, keys := make([]*logpb.AskSet, len(beat.Asks)), len(a.Outstanding)
	for i, ask := range beat.Asks {
		var err error
		if records[i], err = s.checkAsk(a, ask); err != nil {
			return fmt.Errorf("ask at priority %d: %w", ask.Priority, err)
		}
		if ask.Count > 0 && len(a.OutstandingAt(ask.Priority, ask.RequestID)) == 0 {
			if keys++; keys > maxAsks {
				return fmt.Errorf("%w: an app can have %d different asks outstanding; use counts instead of one request id for each container", ErrRefused, maxAsks)
			}
		}
	}
	for _, id := range beat.Release {
		if c := s.state.Container(id); c != nil && id.App == a.Number {
			s.release(c)
		}
	}
	for _, record := range records {
		s.replaceAsk(a, record)
	}
	return nil
}

func (s *Scheduler) checkAsk(a *app, ask Ask) (*logpb.AskSet, error) {
	record := &logpb.AskSet{Priority: ask.Priority, RequestId: ask.RequestID, Count: ask.Count}
	if ask.Count == 0 {
		return record, nil
	}
	if ask.Count > state.MaxCount {
		return nil, fmt.Errorf("%w: the count can be at most %d", ErrInvalid, state.MaxCount)
	}
	label, err := s.resolveLabel(a.queue, ask.Label)
	if err != nil {
		return nil, err
	}
	size, err := s.containerSize(a.queue, label, ask.Size)
	record.Size, record.Label = size.List(), label
	return record, err
}

// replaceAsk overwrites a key. With the same size and label the ask lives on, and keeps its reservations.
func (s *Scheduler) replaceAsk(a *app, record *logpb.AskSet) {
	wanted := record.GetCount()
	for _, old := range slices.Clone(a.OutstandingAt(record.GetPriority(), record.GetRequestId())) {
		count := uint32(0)
		if old.Size == resource.FromList(record.GetSize()) && old.Label == record.GetLabel() {
			count, wanted = wanted, 0
		}
		if count != old.Count {
			s.setAsk(a, &logpb.AskSet{Ask: old.Number, Count: count})
		}
	}
	if wanted > 0 {
		record.Ask = a.LastAsk + 1
		s.setAsk(a, record)
	}
}

// StartContainers runs commands in containers that the master has been told of.
// It passes over those that it has started before, and returns those that have ended.
func (s *Scheduler) StartContainers(number uint32, starts []Start) (ended []ids.Container, err error) {
	a, err := s.registeredMaster(number)
	if err != nil {
		return nil, err
	}
	for _, start := range starts {
		c := s.state.Container(start.ID)
		if start.ID.App != number || start.ID.Sequence > a.LastContainer || c != nil && c.Phase == state.Granted {
			return nil, fmt.Errorf("%w: %s has not been granted to this master", ErrInvalid, start.ID.Name(s.state.Founded))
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
func (s *Scheduler) FinishMaster(number uint32, failed bool, diagnostics string) error {
	final := modelpb.AppState_APP_STATE_FINISHED
	if failed {
		final = modelpb.AppState_APP_STATE_FAILED
	}
	if a := s.state.App(number); a != nil && !a.IsJob() && a.State == final {
		return nil
	}
	a, err := s.master(number)
	if err == nil {
		s.end(a, final, diagnostics)
	}
	return err
}

// expireMasters fails the apps whose masters have gone silent, and is CONTAINER_EXPIRED for the others.
func (s *Scheduler) expireMasters() {
	waits := s.config.Liveness
	for a := range s.state.Apps(0) {
		if a.IsJob() || a.Phase != state.Active {
			continue
		}
		if view := s.apps[a.Number]; s.now-view.heard > waits.MasterExpiry.Milliseconds() {
			s.end(view, modelpb.AppState_APP_STATE_FAILED, fmt.Sprintf("its master was silent for %v", waits.MasterExpiry))
			continue
		}
		if a.Unstarted == 0 {
			continue
		}
		for c := range s.state.ContainersOf(a) {
			if s.now-max(c.Allocated, s.began) <= waits.ContainerExpiry.Milliseconds() {
				break
			}
			if !c.Started() {
				s.abort(c, fmt.Sprintf("not started within %v", waits.ContainerExpiry))
			}
		}
	}
}
