package rest

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"capstan/rpc/hadoop/view"
	"capstan/scheduler/state"
)

// A reply with these headers tells the proxy where a master's UI is said to be, and where the master is.
const (
	uiHeader       = "ui"
	nodeHostHeader = "node-host"
	nodeIPHeader   = "node-ip"
	// historyHeader stands in their place once the master has finished.
	historyHeader = "history"
)

// webLink returns the URL that a master gave, if it is one that a browser can safely be sent to.
func webLink(given string) *url.URL {
	if given = strings.TrimSpace(given); !strings.Contains(given, "://") {
		given = "http://" + given
	}
	link, err := url.Parse(given)
	if err != nil || given == "http://"+view.Unknown || link.Hostname() == "" || link.Scheme != "http" && link.Scheme != "https" {
		return nil
	}
	return link
}

// findMaster tells the proxy where to go. Without a UI, or the right to see it, that is the app's page.
func (c call) findMaster(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(v view.View, app *state.App) reply {
		attempt := app.LastAttempt()
		switch link := webLink(attempt.GetMaster().GetTrackingUrl()); {
		case link == nil || !v.May(view.Look, app):
		case app.Unregistered():
			return reply{headers: map[string]string{historyHeader: link.String()}}
		case app.Registered && !app.Ended():
			return reply{headers: map[string]string{uiHeader: link.String(), nodeHostHeader: attempt.GetNode().GetHost(), nodeIPHeader: attempt.GetNode().GetIp()}}
		}
		return redirect(http.StatusFound, "/cluster/app/"+v.ID(app).String())
	})
}
