//go:build hosts && linux

package hosts

import (
	"fmt"
	"strings"
	"testing"

	"capstan/rpc/pki"
)

// Off loopback, a console is on without any flag, and speaks only TLS, with the replica's certificate.
func TestConsoleOverTheNetwork(t *testing.T) {
	c := startCluster(t)
	origin, code, _ := strings.Cut(c.ok("ui"), "/#code=")
	address, secure := strings.CutPrefix(origin, "https://")
	if !secure || !strings.HasSuffix(address, ":7443") {
		t.Fatalf("the link leads to %s", origin)
	}
	curl := func(args ...string) string {
		return c.hub.Run("", append([]string{"curl", "--silent", "--include", "--noproxy", "*", "--data", fmt.Sprintf(`{"code": %q}`, code)}, args...)...)
	}
	if reply := curl("http://" + address + "/api/sign-in"); !strings.Contains(reply, "400 Bad Request") {
		t.Errorf("plain HTTP is answered with %s", reply)
	}
	reply := curl("--cacert", c.path("admin-ana/ca.crt"), "--connect-to", "::"+address, "https://"+pki.ServerName+"/api/sign-in")
	for _, want := range []string{`"token"`, c.servers[0].Address, c.servers[1].Address, c.servers[2].Address} {
		if !strings.Contains(reply, want) {
			t.Errorf("%s is not in %s", want, reply)
		}
	}
}
