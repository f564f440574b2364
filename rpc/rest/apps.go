package rest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/state"
)

// maxListed bounds the apps of one reply.
const maxListed = 50_000

func (c call) listApps(ctx context.Context) (reply, error) {
	filter, err := c.appFilter()
	if err != nil {
		return reply{}, err
	}
	finals, err := finalStatuses.parseAll(c.list("finalStatus"))
	if err != nil {
		return reply{}, err
	}
	detail, err := c.detail(hadoop.MaxListedDiagnostics, maxListedAsks)
	if err != nil {
		return reply{}, err
	}
	if queue := c.query.Get("queue"); queue != "" {
		filter.Queues = []string{queue}
		if err := c.read(ctx, func(v view.View) error { return second(v.Config().Find(queue)) }); err != nil {
			return reply{}, err
		}
	}
	var apps []object
	limit := min(cmp.Or(filter.GetLimit(), math.MaxInt64), maxListed+1)
	err = c.EachMatch(ctx, c.Leader, filter, func(v view.View, app *state.App) bool {
		if _, final := view.Outcome(app); len(finals) == 0 || slices.Contains(finals, final) {
			apps = append(apps, appInfo(v, app, v.App(app), detail))
		}
		return int64(len(apps)) < limit
	})
	if err == nil && len(apps) > maxListed {
		err = badRequest.with("over %d apps match, which is the most in one reply; give a limit, or a filter such as states or startedTimeBegin", maxListed)
	}
	return wrapped("apps", object{{"app", apps}}), err
}

func second[T any](_ T, err error) error { return err }

func (c call) appFilter() (filter *hadooppb.GetApplicationsRequest, err error) {
	filter = &hadooppb.GetApplicationsRequest{ApplicationTypes: c.list("applicationTypes"), ApplicationTags: c.list("applicationTags")}
	if user := c.query.Get("user"); user != "" {
		filter.Users = []string{user}
	}
	if c.query.Has("name") {
		filter.Name = new(c.query.Get("name"))
	}
	if filter.ApplicationStates, err = appStates.parseAll(c.list("states", "state")); err != nil {
		return nil, err
	}
	if filter.Limit, err = c.number("limit", 1); err != nil {
		return nil, err
	}
	if filter.StartBegin, filter.StartEnd, err = c.period("startedTime"); err != nil {
		return nil, err
	}
	filter.FinishBegin, filter.FinishEnd, err = c.period("finishedTime")
	return filter, err
}

func (c call) period(name string) (begin, end *int64, err error) {
	if begin, err = c.number(name+"Begin", 0); err != nil {
		return nil, nil, err
	}
	if end, err = c.number(name+"End", 0); err == nil && begin != nil && end != nil && *begin > *end {
		err = badRequest.with("%sEnd must not be before %[1]sBegin", name)
	}
	return begin, end, err
}

// describeApp answers about the app that the path names, which may be a job.
func (c call) describeApp(ctx context.Context, describe func(view.View, *state.App) reply) (answer reply, err error) {
	id, err := c.appID()
	if err != nil {
		return answer, err
	}
	err = c.read(ctx, func(v view.View) error {
		app, err := hadoop.FindApp(v, id)
		if err == nil {
			answer = describe(v, app)
		}
		return err
	})
	return answer, err
}

func (c call) oneApp(ctx context.Context) (reply, error) {
	detail, err := c.detail(math.MaxInt, maxAsks)
	if err != nil {
		return reply{}, err
	}
	return c.describeApp(ctx, func(v view.View, app *state.App) reply {
		return wrapped("app", appInfo(v, app, v.Explained(app), detail))
	})
}

func (c call) appStatistics(ctx context.Context) (reply, error) {
	states, err := appStates.parseAll(c.list("states"))
	if err != nil {
		return reply{}, err
	} else if len(states) == 0 {
		states = appStates.values()
	}
	types := slices.Compact(strings.Split(strings.ToLower(cmp.Or(strings.Join(c.list("applicationTypes"), ","), "*")), ","))
	if len(types) > 1 {
		return reply{}, badRequest.with("give at most one of applicationTypes")
	}
	filter, counts := &hadooppb.GetApplicationsRequest{}, map[hadooppb.YarnApplicationState]int{}
	if types[0] != "*" {
		filter.ApplicationTypes = types
	}
	err = c.EachMatch(ctx, c.Leader, filter, func(_ view.View, app *state.App) bool {
		appState, _ := view.Outcome(app)
		counts[appState]++
		return true
	})
	var items []object
	for _, s := range states {
		items = append(items, object{{"state", appStates.name(s)}, {"type", types[0]}, {"count", counts[s]}})
	}
	return wrapped("appStatInfo", object{{"statItem", items}}), err
}
