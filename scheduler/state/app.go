package state

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
)

// Phase is how far an app's current attempt has come. Snapshots store the numbers.
type Phase uint8

// The phases of an attempt, in order.
const (
	NoAttempt Phase = iota
	// Parked attempts wait under max-parallel-apps, and Pending ones under the AM limits.
	Parked
	Pending
	Active
	Removed
)

// App is a job, or an application with a master.
// What each container reads comes first, so that it fills few of the processor's cache lines.
type App struct {
	Number  uint32
	Attempt uint32
	State   modelpb.AppState
	Phase   Phase
	job     bool
	// Command is a job's, and nil for any other app.
	Command *modelpb.Command
	// Yarn is nil unless it is a YARN application.
	Yarn *logpb.YarnRecord
	// Spec is the app as it was submitted, but for its deadline. Queue and Priority are as they are now.
	Spec *logpb.AppAdded
	// Outstanding holds the asks whose count is not zero, in serving order.
	Outstanding []*Ask
	// Usage has an entry for each partition that the app has ever used.
	Usage []Usage
	// LastContainer is the sequence number of the newest container.
	LastContainer uint64
	containers    appList
	Runs
	Master

	// Unstarted counts the containers that a master has been granted and has not started.
	Unstarted      int
	Queue          string
	Priority       int32
	LastAsk        uint32
	Diagnostics    string
	Submitted      int64
	Finished       int64
	FailedAttempts uint32
	// Preempted counts the containers that preemption has killed.
	Preempted uint32
	asks      map[uint32]*Ask
}

// Usage is what an app holds in one partition.
type Usage struct {
	Label string
	// Allocated includes Leaving, the room of the containers that are stopping.
	Allocated, Leaving resource.Vector
	Reserved           resource.Vector
}

// IsJob reports whether the app is a job, and so has no master.
func (a *App) IsJob() bool { return a.job }

// Kind says on which nodes the app runs.
func (a *App) Kind() Kind {
	if a.Yarn != nil {
		return NodeManagers
	}
	return Agents
}

// Managed reports whether the app has a master that runs in one of its containers.
func (a *App) Managed() bool {
	return a.Spec.GetMasterCommand() != nil || a.Yarn != nil && !a.Spec.GetYarn().GetUnmanaged()
}

// Allocated sums the app's containers.
func (a *App) Allocated() (sum resource.Vector) {
	for i := range a.Usage {
		sum.Accumulate(&a.Usage[i].Allocated, 1)
	}
	return sum
}

// Ended reports whether the app has reached a final state. Its containers may still be stopping.
func (a *App) Ended() bool { return a.State > modelpb.AppState_APP_STATE_RUNNING }

// Settled reports whether nothing about the app can change any more.
func (a *App) Settled() bool { return a.Ended() && a.Containers() == 0 }

// Containers counts the app's containers, those that are stopping included.
func (a *App) Containers() int { return a.containers.length }

func (a *App) usageOf(label string) *Usage {
	for i := range a.Usage {
		if a.Usage[i].Label == label {
			return &a.Usage[i]
		}
	}
	a.Usage = append(a.Usage, Usage{Label: label})
	return &a.Usage[len(a.Usage)-1]
}

// charge adds a container to the app's usage of a partition, or takes it away.
func (a *App) charge(label string, c *Container, sign int64) {
	usage, size := a.usageOf(label), &a.Ask(c.Ask).Size
	if usage.Allocated.Accumulate(size, sign); c.Leaving() {
		usage.Leaving.Accumulate(size, sign)
	}
}

// App returns the app with a number, or nil.
func (s *State) App(number uint32) *App { return s.apps.Get(number) }

// Apps lists the apps from a number on, in order of submission.
func (s *State) Apps(first uint32) iter.Seq[*App] { return s.apps.From(first) }

func (s *State) appIn(number uint32, phases ...Phase) (*App, error) {
	app := s.App(number)
	if app == nil || app.Ended() || !slices.Contains(phases, app.Phase) {
		return nil, refuse("app %d is unknown, or not in the phase for this", number)
	}
	return app, nil
}

func (s *State) addApp(spec *logpb.AppAdded) error {
	number := spec.GetApp()
	if at, promised := slices.BinarySearch(s.promised, number); promised {
		s.promised = slices.Delete(s.promised, at, at+1)
	} else if number <= s.LastApp {
		return refuse("app number %d has been used", number)
	}
	app := &App{
		Number: number, Spec: spec, State: modelpb.AppState_APP_STATE_ACCEPTED, Submitted: s.Now,
		Queue: spec.GetQueue(), Priority: spec.GetPriority(), asks: map[uint32]*Ask{},
		job: spec.GetJob() != nil, Command: spec.GetJob().GetCommand(),
	}
	if spec.GetYarn() != nil {
		app.Yarn = &logpb.YarnRecord{}
	}
	s.LastApp = max(s.LastApp, number)
	s.apps.Add(number, app)
	return nil
}

func (s *State) addAttempt(r *logpb.AttemptAdded) error {
	app, err := s.appIn(r.GetApp(), NoAttempt, Removed)
	if err != nil {
		return err
	}
	if r.GetAttempt() <= app.Attempt {
		return refuse("attempt %d of app %d has been used", r.GetAttempt(), app.Number)
	}
	if app.Attempt, app.Phase = r.GetAttempt(), Pending; r.GetParked() {
		app.Phase = Parked
	}
	if app.Yarn != nil {
		app.Yarn.Attempts = append(app.Yarn.Attempts, &logpb.AttemptRecord{Attempt: app.Attempt, Started: s.Now})
	}
	return nil
}

// promote takes an attempt from a phase to the next.
func (s *State) promote(number uint32, from Phase) error {
	app, err := s.appIn(number, from)
	if err != nil {
		return err
	}
	app.Phase++
	return nil
}

func (s *State) changeApp(r *logpb.AppChanged) error {
	app, err := s.appIn(r.GetApp(), Parked, Pending, Active)
	if err != nil {
		return err
	}
	app.Queue, app.Priority = r.GetQueue(), r.GetPriority()
	return nil
}

func (s *State) setDeadline(r *logpb.DeadlineSet) error {
	app, err := s.appIn(r.GetApp(), Parked, Pending, Active)
	if err != nil {
		return err
	}
	app.Spec = proto.CloneOf(app.Spec)
	app.Spec.Deadline = r.GetDeadline()
	return nil
}

// Outlives reports whether a container would pass to the next attempt, if containers are kept.
func (a *App) Outlives(c *Container) bool {
	return c.Phase == Running && c.ID.Sequence != a.MasterContainer
}

// removeAttempt drops the attempt's asks, reservations and unstarted containers.
// The started ones that are not kept hold their room until their exits are known.
func (s *State) removeAttempt(r *logpb.AttemptRemoved) error {
	app, err := s.appIn(r.GetApp(), Parked, Pending, Active)
	if err != nil {
		return err
	}
	for len(app.Outstanding) > 0 {
		s.setCount(app, app.Outstanding[len(app.Outstanding)-1], 0)
	}
	for c := range s.ContainersOf(app) {
		if !c.Started() {
			s.dropContainer(app, c)
		} else if !c.Leaving() && (!r.GetKeepContainers() || !app.Outlives(c)) {
			s.markLeaving(app, c, Stopping)
		}
	}
	var next Master
	if r.GetKeepContainers() {
		// The next master has yet to hear of every end that this one did not acknowledge.
		next.Commands, next.CommandBytes = app.Commands, app.CommandBytes
		next.Notices = slices.DeleteFunc(app.Notices, func(n *logpb.Notice) bool { return n.GetEnded() == nil })
	}
	if app.Phase, app.Master = Removed, next; r.GetFailed() {
		app.FailedAttempts++
	}
	if last := app.LastAttempt(); last != nil {
		last.Finished, last.Diagnostics, last.ExitStatus, last.Failed = s.Now, r.GetDiagnostics(), r.ExitStatus, r.GetFailed()
	}
	return nil
}

func (s *State) removeApp(r *logpb.AppRemoved) error {
	app, err := s.appIn(r.GetApp(), NoAttempt, Removed)
	if err != nil {
		return err
	}
	if r.GetState() <= modelpb.AppState_APP_STATE_RUNNING {
		return refuse("%v is not a final state", r.GetState())
	}
	app.State, app.Diagnostics, app.Finished = r.GetState(), r.GetDiagnostics(), s.Now
	if app.Yarn != nil {
		app.Spec = proto.CloneOf(app.Spec)
		app.Spec.Yarn.Launch = nil
	}
	return nil
}

func (s *State) forgetApp(number uint32) error {
	if app := s.App(number); app == nil || !app.Settled() {
		return refuse("app %d cannot be forgotten", number)
	}
	s.remember(s.App(number).Totals())
	s.apps.Remove(number)
	return nil
}
