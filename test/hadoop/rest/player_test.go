//go:build hadoop

package rest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"capstan/test/hadoop/stock"
)

// A player plays the scenario on one ResourceManager, and notes its replies.
type player struct {
	*testing.T
	*stock.Cluster
	// scene starts the name of each step.
	scene string
	notes leaves
	// aliases has pairs of what must differ between two clusters, and what is noted in its place.
	aliases []string
}

// epoch is in the ids of the containers of a ResourceManager that has changed its HA state.
var epoch = regexp.MustCompile(`container_e\d+_`)

func (p *player) general(text string) string {
	return epoch.ReplaceAllString(strings.NewReplacer(p.aliases...).Replace(text), "container_")
}

// call takes a line such as "GET apps", whose path is under the API's unless it starts with a slash.
func (p *player) call(line, accept, body string) leaves {
	p.Helper()
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/") {
		path = api + "/" + path
	}
	return fetch(p, method, p.WebURL()+path, accept, body)
}

func (p *player) note(step string, reply leaves) {
	for path, value := range reply {
		p.notes[p.general(fmt.Sprintf("%s %s: %s", p.scene, step, path))] = p.general(value)
	}
}

// send notes the reply to a request.
func (p *player) send(line, body string) leaves {
	p.Helper()
	reply := p.call(line, jsonType, body)
	p.note(strings.TrimSpace(fmt.Sprintf("%s %.70s", line, p.general(body))), reply)
	return reply
}

// read notes the replies at some paths, in JSON and in XML.
func (p *player) read(paths ...string) {
	p.Helper()
	for _, path := range paths {
		p.send(http.MethodGet+" "+path, "")
		p.readXML(path)
	}
}

func (p *player) readXML(path string) {
	p.Helper()
	p.note("XML "+path, p.call(http.MethodGet+" "+path, xmlType, ""))
}

func (p *player) value(path, leaf string) string {
	p.Helper()
	return strings.Trim(p.call(http.MethodGet+" "+path, jsonType, "")[leaf], `"`)
}

func (p *player) await(path, leaf, want string) {
	p.Helper()
	stock.Eventually(p, fmt.Sprintf("%s of %s to be %s", leaf, path, want), func() bool { return p.value(path, leaf) == want })
}

type fields = map[string]any

// submit starts an application whose master has 1 GB, and returns its path.
func (p *player) submit(user, queue, command string, more fields) string {
	p.Helper()
	id := strings.Trim(p.send("POST apps/new-application", "")["application-id"], `"`)
	context := fields{
		"application-id": id, "application-name": "of " + user, "application-type": "SHELL", "queue": queue, "resource": fields{"memory": 1024, "vCores": 1},
		"am-container-spec": fields{
			"commands":    fields{"command": command + " 2><LOG_DIR>/stderr"},
			"environment": fields{"entry": []fields{{"key": "CLASSPATH", "value": p.ConfDir + ":" + stock.HadoopClassPath}}},
		},
	}
	maps.Copy(context, more)
	body, err := json.Marshal(context)
	check(p, err)
	reply := p.call("POST apps?user.name="+user, jsonType, string(body))
	if p.note("submit "+id, reply); reply["status"] != "202" {
		p.Fatalf("%s is refused: %v", id, reply)
	}
	return "apps/" + id
}

// attemptOf returns the path of an application's first attempt.
func attemptOf(app string) string {
	return app + "/appattempts/appattempt" + strings.TrimPrefix(app, "apps/application") + "_000001"
}
