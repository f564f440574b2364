//go:build hadoop

package yarn

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"capstan/test/hadoop/stock"
)

// withUI adds what Spark's UI needs where all is on loopback.
func (s shell) withUI(settings stock.Settings) stock.Settings {
	// The nodes share one host name, so a driver in cluster mode must be told its node's.
	settings["spark.yarn.appMasterEnv.SPARK_PUBLIC_DNS"] = "{{NM_HOST}}"
	// Hadoop turns a loopback address into a name, and Spark then no longer finds it among the configured ones.
	for _, id := range s.ReplicaIDs() {
		key := "yarn.resourcemanager.webapp.address." + id
		settings["spark.hadoop."+key] = strings.Replace(s.Setting(key), "127.0.0.1", "localhost", 1)
	}
	return settings
}

var originalURL = regexp.MustCompile(`originalTrackingUrl[">:]+([^"<]+)`)

// showsItsUI browses from an address that is no server's, which Spark sends to the proxy.
func (j sparkJob) showsItsUI(mode string) {
	j.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 9)}}
	visitor := http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	visit := func(url, want string) string {
		j.Helper()
		reply, err := visitor.Get(url)
		j.check(err)
		defer func() { _ = reply.Body.Close() }()
		text, err := io.ReadAll(reply.Body)
		j.check(err)
		if reply.StatusCode != http.StatusOK || !strings.Contains(string(text), want) {
			j.Fatalf("%s leads to %s, which gives %s without %q:\n%.3000s", url, reply.Request.URL, reply.Status, want, text)
		}
		return string(text)
	}
	proxy := j.WebURL() + "/proxy/" + j.app
	if mode == "client" {
		visit(proxy, "not on the node where the master runs")
		return
	}
	visit(proxy, `href="/proxy/`+j.app+`/static/`)
	visit(proxy+"/api/v1/applications", j.app)
	attempt := visit(j.WebURL()+"/ws/v1/cluster/apps/"+j.app+"/appattempts/"+j.attempts(j.app)[0][0], "originalTrackingUrl")
	visit(originalURL.FindStringSubmatch(attempt)[1]+"/environment/", "Spark Properties")
}
