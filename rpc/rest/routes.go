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
var pathVariables = []string{"app", "attempt", "container", "type", "command", "node"}

// routes is keyed by the patterns of http.ServeMux.
var routes = map[string]route{
	"GET /{$}":               {serve: call.home},
	"GET /cluster":           {serve: call.appsPage},
	"GET /cluster/apps":      {serve: call.appsPage},
	"GET /cluster/app/{app}": {serve: call.appPage},
	"GET /isActive":          {serve: call.isActive},
	"GET /jmx":               {serve: call.jmx, long: true},
	findMasterRoute:          {serve: call.findMaster, foreignQuery: true},

	"GET " + api:                               {serve: call.info},
	"GET " + api + "/info":                     {serve: call.info},
	"GET " + api + "/metrics":                  {serve: call.metrics},
	"GET " + api + "/scheduler":                {serve: call.queueTree, long: true},
	"GET " + api + "/scheduler-conf":           {serve: call.queueSettings, long: true},
	"PUT " + api + "/scheduler-conf":           {serve: call.changeQueues},
	"POST " + api + "/scheduler-conf/validate": {serve: call.validateQueues, long: true},
	"GET " + api + "/scheduler-conf/version":   {serve: call.settingsVersion},

	"GET " + api + "/get-node-labels":         {serve: call.listLabels},
	"GET " + api + "/get-rm-node-labels":      {serve: call.listPartitions},
	"GET " + api + "/get-node-to-labels":      {serve: call.labelsByNode, long: true},
	"GET " + api + "/label-mappings":          {serve: call.nodesByLabel, long: true},
	"POST " + api + "/add-node-labels":        {serve: call.addLabels},
	"POST " + api + "/remove-node-labels":     {serve: call.removeLabels},
	"POST " + api + "/replace-node-to-labels": {serve: call.labelNodes},

	"GET " + api + "/nodes/{node}/get-labels":      {serve: call.labelsOfNode},
	"POST " + api + "/nodes/{node}/replace-labels": {serve: call.labelNode},
	"POST " + api + "/nodes/{node}/resource":       {serve: call.resizeNode},
	"GET " + api + "/nodes":                        {serve: call.listNodes, long: true},
	"GET " + api + "/nodes/{node}":                 {serve: call.oneNode},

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
	api + "/queues":                    "use the queueAcls of " + api + "/scheduler",
	api + "/userinfo":                  "the user is whoever user.name names",
	"/conf":                            "a server's files may hold secrets; use " + api + "/scheduler-conf",
	"/prom":                            "use /jmx",
}

const useWhy = "an app's diagnostics say why it waits, and so does `capstan app why`"
