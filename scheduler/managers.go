package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// A NodeManager takes no stream of orders. It asks, in each heartbeat, and the answer follows
// from the state and from what it has just said, so that any leader gives the same.

// ErrUnregistered marks the heartbeat of a NodeManager that must register again.
var ErrUnregistered = errors.New("not registered")

// ManagerReport is what a NodeManager says of its work, when it registers and in each heartbeat.
type ManagerReport struct {
	// ResponseID echoes the last answer that it has received.
	ResponseID uint32
	// Containers holds all that it runs, and those that have ended since its last answer.
	Containers []Sighting
	// Apps holds, when it registers, those that it keeps files for.
	Apps []ids.App
	// Logs holds the apps whose logs it has finished aggregating.
	Logs []LogsReport
	// Label is nil unless it declares one anew.
	Label  *string
	Health Health
}

// Health is a NodeManager's own view of itself.
type Health struct {
	Unhealthy bool
	Complaint string
	Checked   int64
	// Node and Containers are what is really in use, of memory in MB and of cores.
	Node, Containers Utilization
}

// Utilization is measured, and never scheduled by.
type Utilization struct {
	Physical, Virtual int32
	Cores             float32
}

// ManagerOrders answer a heartbeat.
type ManagerOrders struct {
	// Forget holds containers whose end is known, and Finished the apps that it should clean up after.
	Kill, Forget []ids.Stamped
	Finished     []ids.App
	Signals      []Signal
	// Capacity is set when an admin has changed it.
	Capacity *resource.Vector
	// LabelRefusal is why the label in the report was not taken.
	LabelRefusal error
}

// contact is what this leader remembers of a NodeManager. Losing it delays an order at most.
type contact struct {
	heard  int64
	health Health
	// told is the capacity that it believes in, or zero if that is not known.
	told resource.Vector
	// missing says since when it has failed to list each container that it once ran.
	missing map[ids.Container]int64
	ended   []endedContainer
	// cleanups is keyed by the finished apps that it has been told of.
	cleanups map[ids.App]*cleanup
	// tidyAt is the scheduler's endings when none of its visits was of an app that had ended, or 0.
	tidyAt  uint64
	signals []Signal
	// registered says that it has sent no heartbeat since it registered.
	registered bool
	// recovered holds the apps whose containers it listed then.
	recovered map[ids.App]bool
}

func (s *Scheduler) contactOf(n *state.Node) *contact {
	if s.contacts[n.Number] == nil {
		s.contacts[n.Number] = &contact{heard: s.now, health: Health{Complaint: n.Complaint}, cleanups: map[ids.App]*cleanup{}}
	}
	return s.contacts[n.Number]
}

// HealthOf returns what a NodeManager last told this leader. It only reads.
func (s *Scheduler) HealthOf(n *state.Node) Health {
	if c := s.contacts[n.Number]; c != nil {
		return c.health
	}
	return Health{}
}

// AddManager is NODE_ADDED for a NodeManager. Repeating it is harmless, and after an error it should shut down.
func (s *Scheduler) AddManager(r Registration, report ManagerReport) (orders ManagerOrders, err error) {
	s.Settle()
	if err := s.checkManager(r); err != nil {
		return orders, err
	}
	if r.Label = s.config.LabelOfHost(r.Manager.GetHost(), int(r.Manager.GetPort())); s.config.YARN.DistributedLabels && report.Label != nil {
		if orders.LabelRefusal = s.checkDeclaredLabel(*report.Label); orders.LabelRefusal == nil {
			r.Label = *report.Label
		}
	}
	// What it has forgotten shows in its list of containers.
	r.Incarnation, r.Unenforced = state.NodeManagers.String(), "up to the NodeManager"
	n, err := s.register(r)
	if err != nil {
		return orders, err
	}
	if n.arriving = true; n.Decommissioning && s.admits(r.Manager) {
		s.drain(&logpb.NodeDrain{Node: n.Number})
	}
	delete(s.contacts, n.Number)
	c := s.contactOf(n.Node)
	c.registered, c.recovered = true, map[ids.App]bool{}
	for _, seen := range report.Containers {
		c.recovered[ids.App{Stamp: seen.Stamp, Number: seen.ID.App}] = true
	}
	c.told, _ = s.state.Types.Vector(r.Capacity)
	s.takeSightings(n.Node, c, report.Containers)
	for _, app := range report.Apps {
		s.visit(n.Node, app)
	}
	s.takeLogs(n.Node, report.Logs)
	orders.Capacity = c.newCapacity(n.Node)
	return orders, nil
}

func (s *Scheduler) checkManager(r Registration) error {
	m, known := r.Manager, s.state.NodeNamed(r.Name)
	if len(m.GetVersion()) > MaxNameLength || !rackPattern.MatchString(m.GetVersion()+m.GetIp()) {
		return fmt.Errorf("%w: the version of node %.80q must be up to 200 visible ASCII characters", ErrInvalid, r.Name)
	}
	if !s.admits(m) && (known == nil || !known.Running() || !known.Decommissioning) {
		return errExcluded(m)
	}
	for _, name := range []string{resource.MemoryName, resource.VCoresName} {
		if least := s.config.MinimumAllocation[name]; r.Capacity[name] < least {
			return fmt.Errorf("%w: node %.80q has %d %s, less than the minimum allocation of %d", ErrRefused, r.Name, r.Capacity[name], name, least)
		}
	}
	return nil
}

// ManagerHeartbeat is NODE_UPDATE for a NodeManager. After any error but ErrUnregistered it should shut down.
func (s *Scheduler) ManagerHeartbeat(name string, report ManagerReport) (orders ManagerOrders, err error) {
	s.Settle()
	n := s.state.NodeNamed(name)
	switch {
	case n != nil && n.Kind == state.NodeManagers && !n.Running() && !s.admits(n.Spec.GetManager()):
		// It may have turned unhealthy while it was being decommissioned.
		s.RemoveNode(n.Number, modelpb.NodeState_NODE_STATE_DECOMMISSIONED)
		return orders, errExcluded(n.Spec.GetManager())
	case n == nil || n.Kind != state.NodeManagers || !present(n):
		return orders, fmt.Errorf("%w: node %.80q is unknown, or was given up as lost", ErrUnregistered, name)
	}
	c := s.contactOf(n)
	c.heard, c.health = s.now, report.Health
	c.health.Complaint = Clip(c.health.Complaint, maxContainerDiagnostics)
	orders.Kill = s.takeSightings(n, c, report.Containers)
	s.takeLogs(n, report.Logs)
	orders.Finished = s.orderCleanups(n, c, report)
	if s.followHealth(n, c.health); n.Decommissioning && s.vacated(n) {
		s.RemoveNode(n.Number, modelpb.NodeState_NODE_STATE_DECOMMISSIONED)
		return orders, errExcluded(n.Spec.GetManager())
	}
	if report.Label != nil && s.config.YARN.DistributedLabels && n.Running() {
		if orders.LabelRefusal = s.checkDeclaredLabel(*report.Label); orders.LabelRefusal == nil {
			s.relabel(s.nodes.Get(n.Number), *report.Label)
		}
	}
	if c.registered && n.Running() {
		s.relaunchMasters(s.nodes.Get(n.Number))
	}
	c.registered = false
	orders.Forget, orders.Capacity = c.forgettable(s.now), c.newCapacity(n)
	orders.Signals, c.signals = c.signals, nil
	s.UpdateNode(n.Number)
	return orders, nil
}

func (c *contact) newCapacity(n *state.Node) *resource.Vector {
	unknown := c.told.IsZero()
	if c.told == n.Capacity {
		return nil
	}
	if c.told = n.Capacity; unknown && n.Spec.GetOverride() == nil {
		return nil
	}
	return new(n.Capacity)
}

// followHealth takes an unhealthy node out of the cluster, with its containers, and brings it back when it has recovered.
func (s *Scheduler) followHealth(n *state.Node, health Health) {
	switch {
	case health.Unhealthy && n.Running():
		s.removeNode(&logpb.NodeRemoved{Node: n.Number, State: modelpb.NodeState_NODE_STATE_UNHEALTHY, Complaint: health.Complaint})
	case !health.Unhealthy && !n.Running():
		s.describeNode(n.Spec)
		s.followLabels(s.nodes.Get(n.Number))
	}
}

// expireManagers gives up the unhealthy nodes that have gone silent, and the stopped ones that have not come back. The index holds only running ones.
func (s *Scheduler) expireManagers() {
	var silent []uint32
	for number, c := range s.contacts {
		if s.nodes.Get(number) == nil && s.now-max(c.heard, s.began) >= s.config.Liveness.NodeExpiry.Milliseconds() {
			silent = append(silent, number)
		}
	}
	slices.Sort(silent)
	for _, number := range silent {
		s.RemoveNode(number, modelpb.NodeState_NODE_STATE_LOST)
		s.dismissManager(s.state.Node(number))
	}
}

// dismissManager lets go of a node that is no longer present.
func (s *Scheduler) dismissManager(n *state.Node) {
	for len(n.Visits) > 0 {
		s.endVisit(n, n.Visits[len(n.Visits)-1], logpb.LogsOutcome_LOGS_OUTCOME_TIMED_OUT)
	}
	delete(s.contacts, n.Number)
}

// resumeYarn takes up what the last leader may have left undone.
func (s *Scheduler) resumeYarn() {
	for n := range s.state.Nodes(0) {
		if !n.Running() && (present(n) || len(n.Visits) > 0) {
			s.contactOf(n)
		}
	}
	for a := range s.state.Apps(0) {
		if c := s.masterContainer(a); a.Yarn != nil && c != nil && !c.Started() {
			s.sendErrand(s.apps.Get(a.Number), c, false)
		}
	}
}
