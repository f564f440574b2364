// Package view shows the scheduler's state as YARN's reports, to one caller.
//
// Both Hadoop's RPC and its REST API answer from it. It only reads, and what it
// returns shares nothing that the scheduler changes later. Start with apps.go.
package view

import (
	"context"

	"capstan/proto/hadooppb"
	"capstan/rpc"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/state"
)

const (
	// Version is the release of Hadoop whose ResourceManager this one stands in for.
	Version = "3.5.0"
	// Unknown stands where YARN has no text, or may not show it.
	Unknown = "N/A"
	// pageSize is how many apps or nodes are read at a time, so that a long list does not hold up scheduling.
	pageSize = 200
)

// Viewer is who asks, and through which replica.
type Viewer struct {
	config.Caller
	// Web is the host:port that links lead to.
	Web string
}

// View is good for as long as the scheduler is locked.
type View struct {
	*scheduler.Scheduler
	Viewer
}

// Read does work on the leader's draft.
func (who Viewer) Read(ctx context.Context, leader rpc.Leader, work func(View) error) error {
	return leader.View(ctx, func(s *scheduler.Scheduler) error { return work(View{s, who}) })
}

// EachApp visits every app in order of its id, a page at a time, for as long as visit returns true.
func (who Viewer) EachApp(ctx context.Context, leader rpc.Leader, visit func(View, *state.App) bool) error {
	return paged(ctx, leader, who, rpc.AllApps, visit)
}

// EachNode is EachApp for nodes, of both kinds.
func (who Viewer) EachNode(ctx context.Context, leader rpc.Leader, visit func(View, *state.Node) bool) error {
	return paged(ctx, leader, who, rpc.AllNodes, visit)
}

func paged[T any](ctx context.Context, leader rpc.Leader, who Viewer, list rpc.Listing[T], visit func(View, T) bool) error {
	turn := func(work rpc.Work) error { return leader.View(ctx, work) }
	return list.InPages(pageSize, turn, func(s *scheduler.Scheduler, item T) bool { return visit(View{s, who}, item) })
}

// May reports whether the viewer may look into an app, or change it. A job is nobody's here, since these callers prove no name.
func (v View) May(access hadooppb.ApplicationAccessType, app *state.App) bool {
	yarn, cfg := app.Spec.GetYarn(), v.Config()
	if yarn == nil {
		return false
	}
	acl := yarn.GetViewAcl()
	if access == Modify {
		acl = yarn.GetModifyAcl()
	}
	if v.User == app.Spec.GetUser() || cfg.IsYARNAdmin(v.Caller) || cfg.ACLAdmits(acl, v.Caller) {
		return true
	}
	q := cfg.Lookup(app.Queue)
	return q != nil && cfg.MayAdministerYARN(q, v.Caller)
}

// The kinds of access to an app.
const (
	Look   = hadooppb.ApplicationAccessType_APPACCESS_VIEW_APP
	Modify = hadooppb.ApplicationAccessType_APPACCESS_MODIFY_APP
)
