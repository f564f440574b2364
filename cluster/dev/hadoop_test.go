package dev

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"capstan/rpc/hadoop/site"
	"capstan/scheduler/config"
)

func withHadoopFolder(t *testing.T, given string) (*Cluster, error) {
	t.Helper()
	shape := Shape{Replicas: 3, YARN: true}
	members, err := planMembers(shape)
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{dir: t.TempDir(), manifest: manifest{shape, members}}
	return c, c.writeHadoopFolder(given)
}

func folderOf(t *testing.T, files map[string]config.Properties) string {
	dir := t.TempDir()
	for name, settings := range files {
		if err := os.WriteFile(filepath.Join(dir, name), settings.XML(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestTheHadoopFolderServesTheDefaultConfiguration(t *testing.T) {
	c, err := withHadoopFolder(t, "")
	if err != nil {
		t.Fatal(err)
	}
	s, err := site.Load(c.HadoopConfDir(), site.Options{ID: "rm2"})
	if err != nil {
		t.Fatal(err)
	}
	if want := c.Status()[1].YARNHTTP; "http://"+s.Web != want || len(s.WebAddresses) != 3 {
		t.Errorf("rm2 serves %s of %v, and its status says %s", s.Web, s.WebAddresses, want)
	}
	source, err := s.Source()
	if err != nil {
		t.Fatal(err)
	}
	if keys := source.Properties.Differences(config.Default()); len(keys) > 0 {
		t.Errorf("it differs from the default in %v", keys)
	}
}

func TestGivenSettingsWinExceptForAddresses(t *testing.T) {
	given := folderOf(t, map[string]config.Properties{
		config.SchedulerFile: config.Default(),
		config.CoreFile:      {"fs.defaultFS": "hdfs://elsewhere", "mine": "${user.name}"},
		config.SiteFile: {
			site.KeyHA: "true", site.KeyIDs: "a,b", "yarn.resourcemanager.hostname.a": "far", "yarn.resourcemanager.bind-host": "0.0.0.0",
			"yarn.nodemanager.hostname": "far", "yarn.resourcemanager.nodes.exclude-path": "out.xml",
		},
		"out.xml": {}, "mapred-site.xml": {"k": "v"},
	})
	c, err := withHadoopFolder(t, given)
	if err != nil {
		t.Fatal(err)
	}
	settings, err := site.ReadSettings(c.HadoopConfDir())
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{
		"fs.defaultFS": "hdfs://elsewhere", "mine": "${user.name}", "yarn.resourcemanager.nodes.exclude-path": given + "/out.xml", site.KeyIDs: "rm1,rm2,rm3",
		"yarn.resourcemanager.hostname.a": "", "yarn.resourcemanager.bind-host": "", "yarn.nodemanager.address": "127.0.0.1:0",
	} {
		if got := settings.Get(key).Value; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if _, err := os.Stat(filepath.Join(c.HadoopConfDir(), "mapred-site.xml")); err != nil {
		t.Error(err)
	}
}

func TestAGivenBlockerIsNotDropped(t *testing.T) {
	given := folderOf(t, map[string]config.Properties{config.CoreFile: {"hadoop.security.authentication": "kerberos"}})
	for path, want := range map[string]string{given: given + "/core-site.xml:4", given + "/core-site.xml": "is kerberos"} {
		if _, err := withHadoopFolder(t, path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
