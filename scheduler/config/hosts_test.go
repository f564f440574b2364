package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"capstan/scheduler/fuzztest"
)

// withLists loads a folder whose include list is "in", and whose exclude list has the given name.
func withLists(t *testing.T, include, excludeName, exclude string) *Source {
	t.Helper()
	return loaded(t, folder(SchedulerFile, string(settings(twoLeaves).XML()), "in", include, excludeName, exclude,
		CoreFile, conf(set("dir", "/etc"), set("fs.s3a.secret.key", "hush")),
		SiteFile, conf(set(keyIncludePath, "${dir}/in"), set(keyExcludePath, excludeName))), "etc")
}

func TestPlainHostLists(t *testing.T) {
	source := withLists(t, "\ufeffa b\t# c\r\n10.0.0.1\r#d\ne", "out", "b\n10.0.0.2\n")
	expect(t, "properties", source.Properties, settings(twoLeaves+keyIncluded+"=10.0.0.1 a b e;"+keyExcluded+"=10.0.0.2 b"))
	cfg := parsed(t, source.Properties)
	for node, want := range map[[2]string]bool{{"a", ""}: true, {"x", "10.0.0.1"}: true, {"b", ""}: false, {"c", ""}: false, {"e", "10.0.0.2"}: false} {
		expect(t, fmt.Sprint(node), cfg.AdmitsHost(node[0], node[1]), want)
	}
	empty := withLists(t, "# nobody yet\n", "out.xml", "\n").Properties
	expect(t, "empty lists", empty, settings(twoLeaves))
	expect(t, "admit all", parsed(t, empty).AdmitsHost("x", ""), true)
}

func TestAnExcludeListInXMLGivesTimeouts(t *testing.T) {
	cfg := parsed(t, withLists(t, "", "out.XML", `<?xml version="1.0"?><hosts><host><name>a</name></host>
		<rack><host><name>b, 10.0.0.1</name><timeout>90</timeout></host></rack><host><timeout>-1</timeout><name>c</name></host></hosts>`).Properties)
	expect(t, "admitted", []bool{cfg.AdmitsHost("a", ""), cfg.AdmitsHost("b", ""), cfg.AdmitsHost("d", "")}, []bool{false, false, true})
	expect(t, "graces", []time.Duration{cfg.DecommissionGrace("a", ""), cfg.DecommissionGrace("b", ""), cfg.DecommissionGrace("x", "10.0.0.1"), cfg.DecommissionGrace("c", "")},
		[]time.Duration{time.Hour, 90 * time.Second, 90 * time.Second, -time.Second})
}

func TestMistakesInHostListsAreNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"out", "a\nb,c", "/etc/out:2: b,c matches no host"},
		{"out", "a:8041", "without a port"},
		{"out", "<hosts/>", "ends in .xml"},
		{"out", "a\x00b\x00", "not text in UTF-8"},
		{"out", "a\n\xff", "/etc/out:2: \"\\xff\" cannot be a host"},
		{"out.xml", "<hosts>\n<host/></hosts>", "/etc/out.xml:2: this <host> names none"},
		{"out.xml", "<hosts><host><name>a</name><timeout>1h</timeout></host></hosts>", "give whole seconds"},
		{"out.xml", "<hosts><node>a</node></hosts>", "a has no effect"},
		{"out.xml", "<hosts><host>", "ends too early"},
	} {
		if _, warnings, err := withLists(t, "", c.name, c.text).Parse(); !strings.Contains(fmt.Sprint(warnings, err), c.want) {
			t.Errorf("%q: got %q and %v, want %s", c.text, warnings, err, c.want)
		}
	}
}

func TestAMissingListStopsOnlyItsOwnRefresh(t *testing.T) {
	live := settings(twoLeaves)
	source := loaded(t, folder(SchedulerFile, string(live.XML()), SiteFile, conf(set(keyExcludePath, "gone"))), "etc")
	if _, _, err := source.Refreshing(HostLists, live).Parse(); !strings.Contains(fmt.Sprint(err), "/etc/yarn-site.xml:2: cannot read /etc/gone") {
		t.Errorf("got %v", err)
	}
	if _, _, err := source.Refreshing(Queues, live).Parse(); err != nil {
		t.Error(err)
	}
}

func TestAHundredThousandHosts(t *testing.T) {
	var list strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&list, "worker-%06d.example.com\n", i)
	}
	cfg := parsed(t, withLists(t, list.String(), "out", "").Properties)
	expect(t, "admitted", []bool{cfg.AdmitsHost("worker-099999.example.com", ""), cfg.AdmitsHost("worker-100000.example.com", "")}, []bool{true, false})
}

func FuzzHostLists(f *testing.F) {
	f.Add("a b # c\r\n10.0.0.1", "<hosts><host><name>a,b</name><timeout>-1</timeout></host></hosts>")
	f.Fuzz(func(t *testing.T, plain, marked string) {
		var source *Source
		fuzztest.Bounded(t, len(plain+marked), func() { source = withLists(t, plain, "out.xml", marked) })
		cfg, _, err := source.Parse()
		if (err != nil) != (len(source.unreadLists) > 0) {
			t.Fatalf("the reader found %v, and Parse %v", source.unreadLists, err)
		}
		for host := range strings.FieldsSeq(source.Properties[keyExcluded]) {
			if cfg.AdmitsHost(host, "") {
				t.Fatalf("%q is excluded, and yet admitted", host)
			}
		}
	})
}
