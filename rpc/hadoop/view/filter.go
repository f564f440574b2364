package view

import (
	"context"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc"
	"capstan/scheduler/state"
)

// EachMatch is EachApp for the apps that a request selects, whatever its limit.
func (who Viewer) EachMatch(ctx context.Context, leader rpc.Leader, filter *hadooppb.GetApplicationsRequest, visit func(View, *state.App) bool) error {
	types, users, tags := setOf(filter.GetApplicationTypes(), strings.ToLower), setOf(filter.GetUsers(), strings.Clone), setOf(filter.GetApplicationTags(), strings.ToLower)
	states := setOf(filter.GetApplicationStates(), func(s hadooppb.YarnApplicationState) hadooppb.YarnApplicationState { return s })
	var queues set[string]
	return who.EachApp(ctx, leader, func(v View, app *state.App) bool {
		if queues == nil {
			queues = setOf(filter.GetQueues(), v.pathOf)
		}
		appState, _ := Outcome(app)
		matches := states.admits(appState) && types.admits(strings.ToLower(Type(app))) && users.admits(app.Spec.GetUser()) && inQueues(queues, app) &&
			(len(tags) == 0 || slices.ContainsFunc(app.Spec.GetYarn().GetTags(), tags.admits)) &&
			between(app.Submitted, filter.StartBegin, filter.StartEnd) && between(app.Finished, filter.FinishBegin, filter.FinishEnd) &&
			(filter.Name == nil || filter.GetName() == app.Spec.GetName()) && v.inScope(filter.GetScope(), app)
		return !matches || visit(v, app)
	})
}

// A set that is empty admits everything.
type set[T comparable] map[T]bool

func setOf[T comparable](items []T, normal func(T) T) set[T] {
	s := set[T]{}
	for _, item := range items {
		s[normal(item)] = true
	}
	return s
}

func (s set[T]) admits(item T) bool { return len(s) == 0 || s[item] }

func (v View) pathOf(queue string) string {
	if q := v.Config().Lookup(queue); q != nil {
		return q.Path
	}
	return queue
}

// inQueues takes a parent to mean the unfinished apps below it, as Hadoop does.
func inQueues(queues set[string], app *state.App) bool {
	for path := range Lineage(app.Queue) {
		if admitted := queues.admits(path); admitted || app.Ended() {
			return admitted
		}
	}
	return false
}

func between(at int64, first, last *int64) bool {
	return (first == nil || at >= *first) && (last == nil || at <= *last)
}

func (v View) inScope(scope hadooppb.ApplicationsRequestScope, app *state.App) bool {
	switch scope {
	case hadooppb.ApplicationsRequestScope_OWN:
		return app.Spec.GetUser() == v.User
	case hadooppb.ApplicationsRequestScope_VIEWABLE:
		return v.May(Look, app)
	default:
		return true
	}
}
