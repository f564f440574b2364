package state

import (
	"iter"
	"maps"
	"slices"

	"capstan/proto/logpb"
)

// itemLength keeps each item small, however many containers an app has.
const itemLength = 4096

// Items lists the state in its canonical order, without anything derived. Equal states give equal items.
func (s *State) Items() iter.Seq[*logpb.Item] {
	return func(yield func(*logpb.Item) bool) {
		cluster := &logpb.ClusterItem{
			Founded: s.Founded, Epochs: s.Epochs, Access: s.Access, Now: s.Now, ResourceTypes: s.Types,
			Configs: s.Configs, Queues: s.Queues, LastApp: s.LastApp, LastNode: s.LastNode,
			Promised: s.promised, TokenKeys: s.TokenKeys, ManagerChanges: s.ManagerChanges, Forgotten: s.Forgotten(),
		}
		if !yield(&logpb.Item{Kind: &logpb.Item_Cluster{Cluster: cluster}}) {
			return
		}
		for node := range s.Nodes(0) {
			item := &logpb.NodeItem{
				Spec: node.Spec, State: node.State, Silent: node.Silent, Restarting: node.Restarting, Removed: node.Removed, DrainDeadline: node.DrainDeadline,
				Decommissioning: node.Decommissioning, Complaint: node.Complaint, Changed: node.Changed,
			}
			for _, visit := range node.Visits {
				item.Visits = append(item.Visits, visit.Record())
			}
			if !yield(&logpb.Item{Kind: &logpb.Item_Node{Node: item}}) {
				return
			}
		}
		for app := range s.Apps(0) {
			if !yield(app.item()) || !app.runItems(yield) || !s.containerItems(app, yield) {
				return
			}
		}
		for node := range s.Nodes(0) {
			for _, r := range node.Reservations {
				item := &logpb.Reservation{Node: node.Number, App: r.App, Ask: r.Ask, Hold: r.Hold}
				if !yield(&logpb.Item{Kind: &logpb.Item_Reservation{Reservation: item}}) {
					return
				}
			}
		}
	}
}

func (a *App) item() *logpb.Item {
	item := &logpb.AppItem{
		Spec: a.Spec, State: a.State, Diagnostics: a.Diagnostics, Submitted: a.Submitted, Finished: a.Finished,
		Attempt: a.Attempt, Phase: uint32(a.Phase), LastContainer: a.LastContainer, LastAsk: a.LastAsk,
		RetryQueue: a.Retries, RunDiagnostics: a.RunDiagnostics,
		Registered: a.Registered, Answered: a.Answered, Notices: a.Notices, Commands: a.Commands,
		Queue: a.Queue, Priority: a.Priority, FailedAttempts: a.FailedAttempts, Preempted: a.Preempted,
		MasterContainer: a.MasterContainer, Blacklist: slices.Sorted(maps.Keys(a.Blacklist)), Yarn: a.Yarn,
	}
	for _, number := range slices.Sorted(maps.Keys(a.asks)) {
		ask := a.asks[number]
		record := ask.record()
		record.Places = ask.PlaceRecords()
		item.Asks = append(item.Asks, record)
	}
	return &logpb.Item{Kind: &logpb.Item_App{App: item}}
}

func (a *App) runItems(yield func(*logpb.Item) bool) bool {
	for _, chunk := range a.History.chunks {
		item := &logpb.RunItems{Node: chunk.nodes}
		for _, run := range chunk.runs {
			item.Sequence = append(item.Sequence, run.Sequence)
			item.Attempt = append(item.Attempt, run.Attempt)
			item.Task = append(item.Task, run.Task)
			item.State = append(item.State, run.State)
			if item.ExitStatus = append(item.ExitStatus, run.ExitStatus); chunk.nodes == nil {
				item.Node = append(item.Node, run.Node)
			}
		}
		if !yield(&logpb.Item{Kind: &logpb.Item_Runs{Runs: item}}) {
			return false
		}
	}
	return true
}

func (s *State) containerItems(app *App, yield func(*logpb.Item) bool) bool {
	var items []*logpb.ContainerItem
	var block []logpb.ContainerItem
	left := app.Containers()
	for c := range s.ContainersOf(app) {
		if items == nil {
			block = make([]logpb.ContainerItem, min(left, itemLength))
			items = make([]*logpb.ContainerItem, 0, len(block))
		}
		block[len(items)] = logpb.ContainerItem{
			Attempt: c.ID.Attempt, Sequence: c.ID.Sequence, Node: c.Node, Ask: c.Ask,
			Phase: uint32(c.Phase), Run: c.Run, Allocated: c.Allocated, Locality: logpb.Locality(c.locality), Warned: s.Warned[c.ID],
		}
		items = append(items, &block[len(items)])
		if left--; left == 0 || len(items) == itemLength {
			if !yield(&logpb.Item{Kind: &logpb.Item_Containers{Containers: &logpb.ContainerItems{Items: items}}}) {
				return false
			}
			items = nil
		}
	}
	return true
}
