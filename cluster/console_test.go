package cluster

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
)

func TestOnlyPeopleGetLinks(t *testing.T) {
	c := newCluster(t, 1, func(o *Options) { o.Console.Listen = "127.0.0.1:0" })
	for role, want := range map[pki.Role]codes.Code{pki.User: codes.OK, pki.Admin: codes.OK, pki.Agent: codes.PermissionDenied, pki.Server: codes.PermissionDenied} {
		if _, err := c.client(role, "x").SignIn(t.Context(), &apipb.SignInRequest{ValidSeconds: 600}); status.Code(err) != want {
			t.Errorf("%s: got %v, want %v", role, err, want)
		}
	}
	if _, err := c.admin.SignIn(t.Context(), &apipb.SignInRequest{ValidSeconds: 601}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a link for too long: %v", err)
	}
}

func TestATakenDefaultPortCostsOnlyTheConsole(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = taken.Close() }()
	c := newCluster(t, 1, func(o *Options) { o.Console = ConsoleOptions{Listen: taken.Addr().String(), Optional: true} })
	must(c.admin.SubmitApp(t.Context(), job(1, "true")))
	if _, err := c.admin.SignIn(t.Context(), &apipb.SignInRequest{ValidSeconds: 1}); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("got %v", err)
	}
}

func TestTheConsolesCertificateAsEditorsSaveIt(t *testing.T) {
	dir := t.TempDir()
	if err := must(must(pki.NewAuthority()).Issue(pki.Identity{Role: pki.Server, Name: "web"}, nil, 0)).Save(dir); err != nil {
		t.Fatal(err)
	}
	clean := string(must(os.ReadFile(filepath.Join(dir, "cert.pem"))))
	r := &replica{Options: Options{Console: ConsoleOptions{CertFile: filepath.Join(dir, "saved.pem"), KeyFile: filepath.Join(dir, "key.pem")}}}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "no last newline": strings.TrimSpace(clean),
		"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		if err := os.WriteFile(r.Console.CertFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := r.consoleCertificate(nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSamplingLogsNothing(t *testing.T) {
	c := newCluster(t, 3)
	leader, _ := c.roles()
	r := c.replica(leader)
	c.eventually("a sample leaves the log as it was", func() bool {
		before := r.raft.LastIndex()
		return r.sampleQueues() && r.raft.LastIndex() == before
	})
}
