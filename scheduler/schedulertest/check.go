package schedulertest

import (
	"slices"
	"strings"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// CheckedCommit commits a request, and fails the test if that over-commits the node or a queue.
func (c *Cluster) CheckedCommit(request scheduler.Request) scheduler.Outcome {
	c.T.Helper()
	var ask state.Ask
	if app := c.State().App(request.App); app != nil && app.Ask(request.Ask) != nil {
		ask = *app.Ask(request.Ask)
	}
	outcome := c.Commit(request)
	if outcome != scheduler.Accepted || request.Decline {
		return outcome
	}
	s := c.State()
	node := s.Node(request.Node)
	if ask.Count == 0 || c.SkipReason(node.Number) != "" {
		c.T.Fatalf("%+v was accepted without an outstanding ask, or on a skipped node", request)
	}
	if used := usedOn(s, node); !request.Reserve && exceeds(used, node.Capacity, ask.Size) {
		c.T.Fatalf("%+v over-commits its node: %v of %v", request, used, node.Capacity)
	}
	label := node.Spec.GetLabel()
	if label != ask.Label && (ask.Label != "" || !c.Config().NonExclusive[label]) {
		c.T.Fatalf("%+v for label %q was placed on label %q", request, ask.Label, label)
	}
	if !request.FromReservation && request.Unreserve == 0 && label == ask.Label {
		c.checkMaxima(s.App(request.App), label, ask.Size)
	}
	return outcome
}

func (c *Cluster) checkMaxima(app *state.App, label string, size resource.Vector) {
	c.T.Helper()
	if !c.Config().Dominant {
		size = resource.Vector{resource.Memory: size[resource.Memory]}
	}
	q, err := c.Config().Find(app.Queue)
	c.Must(err)
	for ; q != nil; q = q.Parent {
		used, total := Usage(c.State(), q.Path, label, app.Kind())
		maximum := c.Config().Divide(label, total, c.State().Types)[slices.Index(c.Config().Queues, q)].Maximum
		if !q.Accessible(label) || exceeds(used, maximum, size) {
			c.T.Fatalf("queue %s has %v of %v in partition %q, with a maximum of %v", q.Path, used, total, label, maximum)
		}
	}
}

// exceeds reports whether used is above limit in a resource that the last container added to.
func exceeds(used, limit, added resource.Vector) bool {
	for i := range used {
		if added[i] > 0 && used[i] > limit[i] {
			return true
		}
	}
	return false
}

func sizeOf(s *state.State, container *state.Container) resource.Vector {
	return s.App(container.ID.App).Ask(container.Ask).Size
}

func usedOn(s *state.State, node *state.Node) (used resource.Vector) {
	for container := range s.ContainersOn(node) {
		used = used.Add(sizeOf(s, container))
	}
	return used
}

// Usage adds up, node by node, what a queue has allocated and reserved under a label on some kinds of node, or on all, and their size.
func Usage(s *state.State, queue, label string, kinds ...state.Kind) (used, total resource.Vector) {
	below := func(app uint32) bool { return strings.HasPrefix(s.App(app).Queue+".", queue+".") }
	for node := range s.Nodes(0) {
		if !node.Running() || node.Spec.GetLabel() != label || len(kinds) > 0 && !slices.Contains(kinds, node.Kind) {
			continue
		}
		total = total.Add(node.Capacity)
		for container := range s.ContainersOn(node) {
			if below(container.ID.App) {
				used = used.Add(sizeOf(s, container))
			}
		}
		for _, r := range node.Reservations {
			if below(r.App) {
				used = used.Add(s.App(r.App).Ask(r.Ask).Size)
			}
		}
	}
	return used, total
}

// CheckBooks fails the test unless every node's free room and every job's tasks add up.
func (c *Cluster) CheckBooks() {
	c.T.Helper()
	s := c.State()
	for node := range s.Nodes(0) {
		if used := usedOn(s, node); node.Free != node.Capacity.Sub(used) || !node.Running() && node.Containers() > 0 {
			c.T.Fatalf("node %d (%v) has %v free, with %v of %v used", node.Number, node.State, node.Free, used, node.Capacity)
		}
	}
	for app := range s.Apps(0) {
		if app.Yarn != nil {
			c.checkVisits(app)
		}
		if !app.IsJob() || app.State == modelpb.AppState_APP_STATE_KILLED {
			continue
		}
		tasks, running := app.Succeeded+app.Failed, map[uint32]bool{}
		for _, ask := range app.Outstanding {
			tasks += ask.Count
		}
		for container := range s.ContainersOf(app) {
			running[app.History.At(container.Run).Task] = true
		}
		if tasks += uint32(len(running)); tasks != app.Spec.GetJob().GetTasks() || len(running) != app.Containers() {
			c.T.Fatalf("job %d accounts for %d of its %d tasks, with %d containers for %d running", app.Number, tasks, app.Spec.GetJob().GetTasks(), app.Containers(), len(running))
		}
	}
}

func (c *Cluster) checkVisits(app *state.App) {
	c.T.Helper()
	var open uint32
	for node := range c.State().Nodes(0) {
		if at, found := node.FindVisit(c.State().Stamp(app.Number), app.Number); found && node.Visits[at].Counted {
			open++
		}
	}
	if open != app.Yarn.GetOpenVisits() {
		c.T.Fatalf("app %d counts %d open visits, and the nodes have %d", app.Number, app.Yarn.GetOpenVisits(), open)
	}
}
