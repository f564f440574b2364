package browser

import (
	"crypto/sha256"
	"encoding/base64"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"capstan/cluster/dev"
	"capstan/rpc/pki"
)

// serve runs a production server until the test ends, or the function that it returns is called.
func (c *cluster) serve(args ...string) (kill func()) {
	server := c.command(append([]string{"server"}, args...)...)
	if err := server.Start(); err != nil {
		c.t.Fatal(err)
	}
	kill = func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	c.t.Cleanup(kill)
	return kill
}

// TestOwnCertificate has two production servers, of which the leader serves no console.
func TestOwnCertificate(t *testing.T) {
	c := &cluster{t: t, home: t.TempDir()}
	path := func(name string) string { return filepath.Join(c.home, name) }
	issue := func(authority *pki.Authority, role pki.Role, name string) *pki.Credentials {
		credentials := must(authority.Issue(pki.Identity{Role: role, Name: name}, nil, 0))
		if err := credentials.Save(path(name)); err != nil {
			t.Fatal(err)
		}
		return credentials
	}
	authority, addresses := must(pki.NewAuthority()), must(dev.FreeAddresses(5))
	issue(authority, pki.Admin, "ana")
	shown := issue(must(pki.NewAuthority()), pki.Server, "web").ServerTLS().Certificates[0].Leaf
	server := func(i int, name string, flags ...string) []string {
		issue(authority, pki.Server, name)
		return append(flags, "--credentials", path(name), "--data-dir", path(name+"-data"),
			"--listen", addresses[i], "--gossip-listen", addresses[2+i], "--peers", "s1="+addresses[0]+",s2="+addresses[1])
	}
	s1 := server(0, "s1", "--console-listen", "off")
	s2 := server(1, "s2", "--console-listen", addresses[4], "--console-cert", path("web/cert.pem"), "--console-key", path("web/key.pem"))

	taken := must(net.Listen("tcp", addresses[4]))
	_, err := c.command(append([]string{"server"}, s2...)...).Output()
	if exit, failed := err.(*exec.ExitError); !failed || !strings.Contains(string(exit.Stderr), "cannot serve the console") { //nolint:errorlint // Output does not wrap.
		t.Fatalf("with the console's port taken: %v", err)
	}
	_ = taken.Close()
	killS1, killS2 := c.serve(s1...), c.serve(s2...)
	c.run("cluster", "use", "--servers", addresses[0], "--credentials", path("ana"))
	c.run("raft", "transfer", "s1")

	key := sha256.Sum256(shown.RawSubjectPublicKeyInfo)
	b := newTab(t, []string{"https://" + addresses[4]}, chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))
	b.signIn(c.run("ui"))
	b.sees(".pill", "s1 leads")
	b.sees("main", "Busiest queues")

	// A session outlasts a restart, and so does a sign-out, with no other replica to recall it.
	killS2()
	b.sees(".banner", "No replica answers")
	killS2 = c.serve(s2...)
	b.sees(".pill", " leads")
	token := b.eval(`localStorage["capstan-session"]`)
	b.click("#sign-out")
	b.sees("main", "You have signed out")
	killS1()
	killS2()
	c.serve(s2...)
	b.eval(`localStorage["capstan-session"] = %q`, token)
	b.gets(401, "Status", "{}")
}
