package site

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"capstan/scheduler/config"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func mentions(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %s", got, want)
	}
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

// siteXML has each key=value on a line of its own, from line 2.
func siteXML(settings ...string) string {
	text := "<configuration>\n"
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\n", key, value)
	}
	return text + "</configuration>"
}

func folder(t testing.TB, settings ...string) string {
	dir := t.TempDir()
	write(t, dir, config.SiteFile, siteXML(settings...))
	return dir
}

func loaded(t testing.TB, dir string, options Options) *Site {
	t.Helper()
	s, err := Load(dir, options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// threeManagers has one address on this host, and two that are reserved for examples and never dialled.
var threeManagers = []string{
	KeyHA + "=true", KeyIDs + "=a, b,c", keyHostname + ".a=192.0.2.1", keyHostname + ".b=127.0.0.2", keyHostname + ".c=192.0.2.3",
	rm + "address.b=${" + keyHostname + ".b}:1", rm + "webapp.address.c=web.example.com", rm + "admin.address=ignored:2",
}

func TestAddressesFollowHadoopsRules(t *testing.T) {
	addresses := func(s *Site) string { return fmt.Sprintln(s.ID, s.Client, s.Master, s.Tracker, s.Admin, s.Web) }
	expect(t, "defaults", addresses(loaded(t, folder(t, rm+"address=${"+keyHostname+"}:1"), Options{})), " 0.0.0.0:1 0.0.0.0:8030 0.0.0.0:8031 0.0.0.0:8033 0.0.0.0:8088\n")
	expect(t, "one host", addresses(loaded(t, folder(t, keyHostname+"=h", rm+"admin.address=[::1]:2"), Options{})), " h:8032 h:8030 h:8031 [::1]:2 h:8088\n")

	s := loaded(t, folder(t, append(threeManagers, keyBindHost+"=0.0.0.0")...), Options{})
	expect(t, "HA", addresses(s), "b 0.0.0.0:1 0.0.0.0:8030 0.0.0.0:8031 0.0.0.0:8033 0.0.0.0:8088\n")
	expect(t, "web", s.WebAddresses, []string{"127.0.0.2:8088", "192.0.2.1:8088", "web.example.com:8088"})
}

func TestAReplicaFindsItsID(t *testing.T) {
	plain, pinned := folder(t, threeManagers...), folder(t, append(threeManagers, keyID+"=c")...)
	expect(t, "flag", loaded(t, pinned, Options{ID: "a", Name: "b"}).ID, "a")
	expect(t, "key", loaded(t, pinned, Options{Name: "a"}).ID, "c")
	expect(t, "name", loaded(t, plain, Options{Name: "a"}).ID, "a")
	expect(t, "address", loaded(t, plain, Options{Name: "s1"}).ID, "b")

	_, err := Load(plain, Options{ID: "d"})
	mentions(t, err, "d is not among the rm-ids, a, b, c")
	_, err = Load(folder(t, append(threeManagers, keyHostname+".a=127.0.0.1")...), Options{})
	mentions(t, err, "2 of the rm-ids")
	_, err = Load(folder(t), Options{ID: "a"})
	mentions(t, err, "leave out --yarn-id")
}

func TestEveryBlockerIsListedWithItsLine(t *testing.T) {
	settings := []string{
		"hadoop.rpc.protection=authentication,privacy", "yarn.http.policy=HTTPS_ONLY", rm + "scheduler.class=com.example.CapacityScheduler",
		keyGroupMapping + "=org.apache.hadoop.security.LdapGroupsMapping", keyRackMapping + "=x.Y", "yarn.timeline-service.version=2.0f",
		rm + "address=h:port", keyStaticGroups + "=a=b=c", "hadoop.security.authorization=${undefined}", rm + "display.per-user-apps=true",
	}
	dir := folder(t, append(settings, "yarn.timeline-service.enabled=true")...)
	write(t, dir, config.CoreFile, siteXML("hadoop.security.authentication=Kerberos"))
	findings, err := Check(dir)
	expect(t, "blockers", len(findings.Blockers), len(settings)+1)
	mentions(t, []any{findings.Blockers, err}, "core-site.xml:2: hadoop.security.authentication is Kerberos")
	for i, setting := range settings {
		key, _, _ := strings.Cut(setting, "=")
		mentions(t, findings.Blockers, fmt.Sprintf("yarn-site.xml:%d: %s ", i+2, key))
	}
	if _, err := Load(dir, Options{}); !errors.Is(err, config.ErrInvalid) {
		t.Errorf("a server would start: %v", err)
	}
	_, err = Load(folder(t, KeyHA+"=true", KeyIDs+"=a,b", keyHostname+".a=h"), Options{})
	mentions(t, err, keyHostname+".b is not set")
}

func TestDifferencesAreOnlyWarnings(t *testing.T) {
	quiet := append(threeManagers, "yarn.scheduler.maximum-allocation-mb=1", "yarn.resource-types.vcores.maximum-allocation=1", "yarn.admin.acl=*",
		"hadoop.security.authentication=SIMPLE", rm+"scheduler.class=org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler")
	expect(t, "none", loaded(t, folder(t, quiet...), Options{}).Warnings, nil)

	warnings := loaded(t, folder(t, "yarn.admin.acl=ann", rm+"recovery.enabled=true"), Options{}).Warnings
	for _, want := range []string{"set it to 8192", "set it to 4 ", "only if yarn.acl.enable is true", "let running apps finish", "know one server"} {
		mentions(t, warnings, want)
	}
}

func TestListeningBeyondLoopbackTakesAList(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", ":0", "[::]:0", "192.0.2.1:0"} {
		_, err := loaded(t, folder(t), Options{}).Listen(address)
		mentions(t, err, "--yarn-allow")
	}
	for _, text := range []string{"", "10.0.0.0/33", "10.0.0.0/8,", "host", "::ffff:10.0.0.1"} {
		_, err := ParseNetworks(text)
		mentions(t, err, "is not a network")
	}
}

func TestConnectionsFromOutsideTheListAreClosed(t *testing.T) {
	allowed, err := ParseNetworks("127.0.1.9/24, 127.0.0.3")
	if err != nil {
		t.Fatal(err)
	}
	listener, err := loaded(t, folder(t), Options{Allowed: allowed}).Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write([]byte("hello"))
			_ = conn.Close()
		}
	}()
	for from, want := range map[string]string{"127.0.0.1": "", "127.0.0.3": "hello", "127.0.0.4": "", "127.0.1.200": "hello"} {
		conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Skipf("this system has only one loopback address: %v", err)
		}
		got, _ := io.ReadAll(conn)
		_ = conn.Close()
		expect(t, from, string(got), want)
	}
}
