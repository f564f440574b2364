package rest

import "context"

const (
	api         = "/ws/v1/cluster"
	appPath     = api + "/apps/{app}"
	attemptPath = appPath + "/appattempts/{attempt}"
	// findMasterRoute is the proxy's question to the leader. No path leads to it.
	findMasterRoute = "master"
)

// A handler runs on the leader, and again on the next one if that stops leading.
type handler func(call, context.Context) (reply, error)

type route struct {
	serve handler
	// long says that the reply grows with the cluster.
	long bool
	// foreignQuery says that the query is meant for a master.
	foreignQuery bool
}

// pathVariables are all that the patterns have.
var pathVariables = []string{"app", "attempt", "container", "type", "command", "node", "queue"}

// routes is keyed by the patterns of http.ServeMux.
var routes = map[string]route{
	"GET /{$}":               {serve: call.home},
	"GET /cluster":           {serve: call.appsPage},
	"GET /cluster/apps":      {serve: call.appsPage},
	"GET /cluster/app/{app}": {serve: call.appPage},
	findMasterRoute:          {serve: call.findMaster, foreignQuery: true},

	"GET " + api + "/nodes":        {serve: call.listNodes, long: true},
	"GET " + api + "/nodes/{node}": {serve: call.oneNode},

	"GET " + api + "/apps":                  {serve: call.listApps, long: true},
	"GET " + api + "/appstatistics":         {serve: call.appStatistics},
	"POST " + api + "/apps/new-application": {serve: call.newApplication},
	"POST " + api + "/apps":                 {serve: call.submit},
	"GET " + appPath:                        {serve: call.oneApp},
	"GET " + appPath + "/state":             {serve: call.appState},
	"PUT " + appPath + "/state":             {serve: call.kill},
	"GET " + appPath + "/queue":             {serve: call.appQueue},
	"PUT " + appPath + "/queue":             {serve: call.move},
	"GET " + appPath + "/priority":          {serve: call.appPriority},
	"PUT " + appPath + "/priority":          {serve: call.setPriority},
	"GET " + appPath + "/timeouts":          {serve: call.appTimeouts},
	"GET " + appPath + "/timeouts/{type}":   {serve: call.appTimeout},
	"PUT " + appPath + "/timeout":           {serve: call.setLifetime},

	"GET " + appPath + "/appattempts":                          {serve: call.listAttempts},
	"GET " + attemptPath:                                       {serve: call.oneAttempt},
	"GET " + attemptPath + "/containers":                       {serve: call.listContainers, long: true},
	"GET " + attemptPath + "/containers/{container}":           {serve: call.oneContainer},
	"POST " + api + "/containers/{container}/signal/{command}": {serve: call.signal},
}

// unsupported has the paths of Hadoop's that are not served, each with why or with what to use.
var unsupported = map[string]string{
	api + "/reservation":               "it has no reservation system",
	api + "/delegation-token":          "it has no Kerberos",
	api + "/scheduler/activities":      useWhy,
	api + "/scheduler/bulk-activities": useWhy,
	api + "/scheduler/app-activities":  useWhy,
	api + "/scheduler/logs":            "use `capstan raft log`",
	api + "/scheduler-conf/format":     "use `capstan config apply`",
	api + "/scheduler-overview":        "use " + api + "/scheduler",
	"/conf":                            "a server's files may hold secrets; use " + api + "/scheduler-conf",
	"/prom":                            "use /jmx",
}

const useWhy = "an app's diagnostics say why it waits, and so does `capstan app why`"
