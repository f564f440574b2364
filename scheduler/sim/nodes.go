package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
)

// exitTerminated is the status of a process that SIGTERM has ended.
const exitTerminated = 143

func (w *world) addNodes(nodes []Node) error {
	for _, node := range nodes {
		number, err := w.AddNode(scheduler.Registration{Name: node.Name, Incarnation: "simulated", Capacity: node.Size, Rack: node.Rack, Label: node.Label})
		if err == nil && w.State().Node(number).Spec.GetOverride() != nil {
			// It is a new machine, which an earlier one's relabelling does not concern.
			err = w.OverrideNode(node.Name, scheduler.Override{Reset: true})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", node.Origin, err)
		}
		w.nodes = append(w.nodes, number)
	}
	return nil
}

func (w *world) removeNode(name string) {
	gone := w.State().NodeNamed(name).Number
	w.RemoveNode(gone, modelpb.NodeState_NODE_STATE_LOST)
	w.nodes = slices.DeleteFunc(w.nodes, func(number uint32) bool { return number == gone })
}

func (w *world) relabel(name, label string) error {
	if w.State().NodeNamed(name).Spec.GetLabel() == label {
		return nil
	}
	return w.OverrideNode(name, scheduler.Override{Label: &label})
}

func (w *world) rackOf(host string) string {
	if node := w.State().NodeNamed(host); node != nil {
		return node.Spec.GetRack()
	}
	return cmp.Or(w.scenario.racks[host], defaultRack)
}

func (w *world) heartbeat() {
	for _, number := range w.nodes {
		before := w.Decided()
		w.UpdateNode(number)
		if w.decisions += w.Decided() - before; w.decisions > maxDecisions {
			break
		}
	}
	w.nodesHeard = w.Now()
	w.respond()
}

// obey plays a node's part. The containers that a master starts are timed by that master, which knows their asks.
func (w *world) obey(order scheduler.Order) {
	a := w.admitted[order.ID.App]
	switch {
	case a == nil:
		// It resizes the node.
	case order.Command == nil:
		w.noteKill(a, order.ID)
		w.ContainerExited(order.Node, scheduler.Exit{ID: order.ID, Status: exitTerminated})
	case a.job != nil:
		w.launchTask(a, order)
	case order.ID.Sequence == a.MasterContainer:
		w.ledger.addWait(a.Queue, w.Now()-a.attemptBegan)
	}
}

func (w *world) runFor(duration time.Duration, node uint32, container ids.Container) {
	if duration != forever {
		w.endings.add(timer{at: w.Now() + duration.Milliseconds(), node: node, container: container})
	}
}
