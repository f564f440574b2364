package state

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
)

// Visit is a logpb.Visit without pointers, since a busy cluster has millions.
type Visit struct {
	Stamp   int64
	App     uint32
	Counted bool
}

func visitOf(r *logpb.Visit) Visit { return Visit{r.GetStamp(), r.GetApp(), r.GetCounted()} }

// Record is the visit as the log has it.
func (v Visit) Record() *logpb.Visit {
	return &logpb.Visit{Stamp: v.Stamp, App: v.App, Counted: v.Counted}
}

// FindVisit returns the position of an app's visit to a NodeManager, or where it would go.
func (n *Node) FindVisit(stamp int64, app uint32) (int, bool) {
	return slices.BinarySearchFunc(n.Visits, app, func(v Visit, app uint32) int {
		return cmp.Or(cmp.Compare(v.Stamp, stamp), cmp.Compare(v.App, app))
	})
}

// YarnApp returns the YARN application with an id, or nil.
func (s *State) YarnApp(stamp int64, number uint32) *App {
	if app := s.App(number); app != nil && app.Yarn != nil && s.Stamp(number) == stamp {
		return app
	}
	return nil
}

func (s *State) changeVisit(r *logpb.VisitChanged) error {
	node, visit := s.Node(r.GetNode()), visitOf(r.GetVisit())
	if node == nil || node.Kind != NodeManagers || r.GetVisit() == nil {
		return refuse("node %d is not a NodeManager", r.GetNode())
	}
	at, open := node.FindVisit(visit.Stamp, visit.App)
	if open != r.GetEnded() {
		return refuse("the visit of app %d to node %d has already begun or ended", visit.App, node.Number)
	}
	if open {
		visit = node.Visits[at]
		node.Visits = slices.Delete(node.Visits, at, at+1)
	} else {
		node.Visits = slices.Insert(node.Visits, at, visit)
	}
	app := s.YarnApp(visit.Stamp, visit.App)
	if app == nil || !visit.Counted {
		return nil
	}
	if app.Settled() {
		// Clones share it.
		app = new(*app)
		app.Yarn = proto.CloneOf(app.Yarn)
		s.apps.Replace(app.Number, app)
	}
	if open {
		app.Yarn.OpenVisits, app.Yarn.Logs = app.Yarn.OpenVisits-1, max(app.Yarn.Logs, r.GetLogs())
	} else {
		app.Yarn.OpenVisits, app.Yarn.Visits = app.Yarn.OpenVisits+1, app.Yarn.Visits+1
	}
	return nil
}
