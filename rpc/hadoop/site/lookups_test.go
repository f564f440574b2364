package site

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"capstan/scheduler/config"
)

func TestGroupsComeFromOverridesAndTheSystem(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Skip(err)
	}
	primary, err := user.LookupGroupId(me.Gid)
	if err != nil {
		t.Skip(err)
	}
	dir := folder(t, keyStaticGroups+"=ann=ops, eng; bob=;")
	s := loaded(t, dir, Options{})
	expect(t, "override", s.Groups(t.Context(), "ann"), []string{"ops", "eng"})
	expect(t, "system", s.Groups(t.Context(), me.Username)[0], primary.Name)
	expect(t, "without id", libraryGroups(me.Username)[0], primary.Name)
	for _, name := range []string{"bob", "no-such-user", "", "--help", me.Uid, "+" + me.Uid, me.Username + " ", "$(id -un)"} {
		expect(t, name, s.Groups(t.Context(), name), nil)
	}

	write(t, dir, config.SiteFile, siteXML(keyStaticGroups+"=ann=ml", keyGroupMapping+"=org.apache.hadoop.security.NullGroupsMapping"))
	expect(t, "refresh", s.RefreshGroups(), nil)
	expect(t, "refreshed", [][]string{s.Groups(t.Context(), "ann"), s.Groups(t.Context(), me.Username)}, [][]string{{"ml"}, nil})
}

// withNames makes "known" the one name that resolves, so that no test asks DNS.
func withNames(s *Site) *Site {
	s.hosts.ips.find = func(_ context.Context, host string) (string, time.Duration) {
		return map[string]string{"known": "10.0.0.1"}[host], time.Hour
	}
	return s
}

func TestRacksFromAScript(t *testing.T) {
	dir := folder(t, keyRackScript+"=racks.sh")
	_, err := Load(dir, Options{})
	mentions(t, err, "cannot be run")

	write(t, dir, "racks.sh", `#!/bin/sh
echo "$@" >> "$0.calls"
case $1 in 10.0.0.1) echo /dc/one/ ;; two) echo /a /b ;; fails) echo /a; exit 1 ;; bare) echo rack ;; endless) yes ;; *) echo "/of-$1" ;; esac`)
	s := withNames(loaded(t, dir, Options{}))
	expect(t, "by address", []string{s.Rack(t.Context(), "known"), s.Rack(t.Context(), "10.0.0.1")}, []string{"/dc/one", "/dc/one"})
	expect(t, "by name", s.Rack(t.Context(), "other"), "/of-other")
	for _, host := range []string{"two", "fails", "bare", "endless", "-rf", "a b", "a;b", "$(x)", "../x", "", "::1%$(x)"} {
		expect(t, host, s.Rack(t.Context(), host), DefaultRack)
	}
	calls, _ := os.ReadFile(filepath.Join(dir, "racks.sh.calls"))
	expect(t, "calls", string(calls), "10.0.0.1\nother\ntwo\nfails\nbare\nendless\n")
}

func withTable(t *testing.T, table string) (*Site, error) {
	dir := folder(t, keyRackMapping+"=org.apache.hadoop.net.TableMapping", keyRackTable+"=table")
	write(t, dir, "table", table)
	return Load(dir, Options{})
}

func TestRacksFromATable(t *testing.T) {
	s, err := withTable(t, "\ufeff# racks\r\n10.0.0.1\t/one\r\nknown /never\nother /two\n10.0.0.2 /a /b\n10.0.0.3 bare\n")
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"known": "/one", "other": "/two", "10.0.0.2": DefaultRack, "10.0.0.3": DefaultRack} {
		expect(t, host, withNames(s).Rack(t.Context(), host), want)
	}
	for _, want := range []string{"table:3: known and other names", "table:5: this line has no effect", "table:6: this line has no effect: bare is not a rack"} {
		mentions(t, s.Warnings, want)
	}
}

func FuzzRackTable(f *testing.F) {
	f.Add("# racks\n10.0.0.1 /one/\r\nname\t/two # comment\n")
	f.Fuzz(func(t *testing.T, table string) {
		s, err := withTable(t, table)
		if err != nil {
			mentions(t, err, "/table")
		} else if rack := s.Rack(t.Context(), "10.0.0.1"); !rackName.MatchString(rack) {
			t.Fatalf("%q is no rack", rack)
		}
	})
}

func TestACacheAsksOnceAndStaysSmall(t *testing.T) {
	var asked atomic.Int32
	c := newCache(func(_ context.Context, key string) (string, time.Duration) {
		asked.Add(1)
		return key + "!", map[bool]time.Duration{true: time.Hour}[key != "fleeting"]
	})
	c.limit = 10
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() { expect(t, "answer", c.get(t.Context(), "k"), "k!") })
	}
	callers.Wait()
	expect(t, "look-ups", asked.Load(), 1)
	c.get(t.Context(), "fleeting")
	c.get(t.Context(), "fleeting")
	expect(t, "look-ups after expiry", asked.Load(), 3)
	for i := range 100 {
		c.get(t.Context(), fmt.Sprint(i))
	}
	expect(t, "entries", len(c.entries), c.limit)
}

func TestACallerThatLeavesSpoilsNoAnswer(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	answer := make(chan string, 1)
	c := newCache(func(context.Context, string) (string, time.Duration) {
		leave()
		return <-answer, time.Hour
	})
	expect(t, "in the meantime", c.get(ctx, "k"), "")
	answer <- "found"
	expect(t, "later", c.get(t.Context(), "k"), "found")
}
