package client

import (
	"context"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
)

// pollMs is how long a server may hold one call of a longer wait.
const pollMs = 5000

// Ended reports whether an app has reached a final state.
func Ended(app *apipb.App) bool { return app.GetState() > modelpb.AppState_APP_STATE_RUNNING }

// WaitApp returns an app once it has ended, however long that takes.
func (c *Client) WaitApp(ctx context.Context, id string) (*apipb.App, error) {
	for {
		app, err := c.GetApp(ctx, &apipb.GetAppRequest{AppId: id, WaitMs: pollMs})
		if err != nil || Ended(app) {
			return app, err
		}
	}
}

// AllApps reads every page of ListApps.
func (c *Client) AllApps(ctx context.Context, includeEnded bool) ([]*apipb.App, error) {
	return allPages(func(page uint32) ([]*apipb.App, uint32, error) {
		reply, err := c.ListApps(ctx, &apipb.ListAppsRequest{All: includeEnded, Page: page})
		return reply.GetApps(), reply.GetNextPage(), err
	})
}

// AllNodes reads every page of ListNodes.
func (c *Client) AllNodes(ctx context.Context) ([]*apipb.Node, error) {
	return allPages(func(page uint32) ([]*apipb.Node, uint32, error) {
		reply, err := c.ListNodes(ctx, &apipb.ListNodesRequest{Page: page})
		return reply.GetNodes(), reply.GetNextPage(), err
	})
}

// AllTasks reads every page of ListTasks. Tasks start in order, so task i is at position i.
func (c *Client) AllTasks(ctx context.Context, id string) ([]*apipb.Run, error) {
	return allPages(func(first uint32) ([]*apipb.Run, uint32, error) {
		reply, err := c.ListTasks(ctx, &apipb.ListTasksRequest{AppId: id, FirstTask: first})
		if len(reply.GetTasks()) == 0 {
			return nil, 0, err
		}
		return reply.GetTasks(), first + uint32(len(reply.GetTasks())), err
	})
}

func allPages[T any](read func(page uint32) (items []T, next uint32, err error)) ([]T, error) {
	var all []T
	for page := uint32(0); ; {
		items, next, err := read(page)
		if all, page = append(all, items...), next; err != nil || next == 0 {
			return all, err
		}
	}
}
