package rpc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

type appRow struct {
	id                          ids.App
	name, user, queue           string
	state                       modelpb.AppState
	memory, containers, pending int64
}

var appOrders = orders[*appRow]{
	"newest":     func(a, b *appRow) int { return cmp.Compare(b.id.Number, a.id.Number) },
	"oldest":     func(a, b *appRow) int { return cmp.Compare(a.id.Number, b.id.Number) },
	"memory":     func(a, b *appRow) int { return cmp.Compare(b.memory, a.memory) },
	"containers": func(a, b *appRow) int { return cmp.Compare(b.containers, a.containers) },
	"pending":    func(a, b *appRow) int { return cmp.Compare(b.pending, a.pending) },
}

func (appsService) SearchApps(ctx context.Context, request *apipb.SearchAppsRequest) (*apipb.SearchAppsResponse, error) {
	wanted, err := wordsOf(request.GetText())
	if err != nil {
		return nil, err
	}
	order, err := appOrders.named(cmp.Or(request.GetOrder(), "newest"))
	if err != nil {
		return nil, err
	}
	c, reply := callOf(ctx), &apipb.SearchAppsResponse{States: map[string]uint32{}}
	rows, err := copyRows(ctx, AllApps, appRowOf)
	if err != nil {
		return nil, err
	}
	var matches []*appRow
	for _, row := range slices.Backward(rows) {
		if row.matches(request, wanted) {
			reply.States[row.state.String()]++
			if cmp.Or(request.GetState(), row.state) == row.state {
				matches, reply.Pending = append(matches, row), reply.Pending+uint64(row.pending)
			}
		}
	}
	slices.SortStableFunc(matches, order)
	reply.Total = uint32(len(matches))
	return reply, c.leader.View(ctx, func(s *scheduler.Scheduler) error {
		for row := range within(request.GetWindow(), slices.Values(matches)) {
			if app := s.State().App(row.id.Number); app != nil {
				described := c.describe(s, app)
				// These could swell a page, and GetApp has them.
				described.Command, described.Diagnostics = nil, ""
				reply.Apps = append(reply.Apps, described)
			}
		}
		return nil
	})
}

func appRowOf(s *scheduler.Scheduler, app *state.App) appRow {
	return appRow{
		id: ids.App{Stamp: s.State().Stamp(app.Number), Number: app.Number}, name: app.Spec.GetName(), user: app.Spec.GetUser(), queue: app.Queue,
		state: app.State, memory: app.Allocated()[resource.Memory], containers: int64(app.Containers()), pending: int64(pendingContainers(app)),
	}
}

func (row *appRow) matches(request *apipb.SearchAppsRequest, wanted words) bool {
	below, inQueue := strings.CutPrefix(row.queue, request.GetQueue())
	return (request.GetQueue() == "" || inQueue && (below == "" || below[0] == '.')) &&
		cmp.Or(request.GetUser(), row.user) == row.user &&
		(len(wanted) == 0 || wanted.occurIn(row.id.String(), row.name, row.user, row.queue))
}

func pendingContainers(app *state.App) (count uint64) {
	for _, ask := range app.Outstanding {
		count += uint64(ask.Count)
	}
	return count
}
