package dev

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"capstan/rpc/hadoop/site"
	"capstan/scheduler/config"
)

const (
	hadoopDir   = "hadoop"
	excludeFile = "yarn.exclude"
	nodeManager = "yarn.nodemanager."
)

// hadoopFiles holds the settings of the files that a dev cluster writes, by file name.
type hadoopFiles map[string]config.Properties

// HadoopConfDir returns the folder for Hadoop's clients and NodeManagers, or "" if the Hadoop ports are closed.
func (c *Cluster) HadoopConfDir() string {
	if !c.Shape().YARN {
		return ""
	}
	return c.hadoopPath("conf")
}

func (c *Cluster) hadoopPath(name string) string { return filepath.Join(c.dir, hadoopDir, name) }

func (p process) rmID() string { return "rm" + strings.TrimPrefix(p.Name, string(Server)+"-") }

// writeHadoopFolder carries over the file or folder at given, if there is one, and leads it to this cluster.
func (c *Cluster) writeHadoopFolder(given string) error {
	dir := c.HadoopConfDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	files, err := carryOver(given, dir)
	if err != nil {
		return err
	}
	addresses := c.hadoopAddresses()
	for _, settings := range files {
		maps.DeleteFunc(settings, func(key, _ string) bool {
			_, ours := addresses[key]
			return ours || site.PlacesManagers(key) || key == nodeManager+"bind-host"
		})
	}
	maps.Copy(files[config.SiteFile], addresses)
	for key, value := range c.hadoopDefaults() {
		if !files.define(key) {
			files[fileFor(key)][key] = value
		}
	}
	for name, settings := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), settings.XML(), 0o600))
	}
	if _, missing := os.Stat(filepath.Join(dir, excludeFile)); missing != nil {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, excludeFile), nil, 0o600))
	}
	if err != nil {
		return err
	}
	// A server's last words would be only the last of the blockers.
	findings, err := site.Check(dir)
	return cmp.Or(err, findings.Err())
}

func (f hadoopFiles) define(key string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f)), func(settings config.Properties) bool {
		_, set := settings[key]
		return set
	})
}

// fileFor returns the file in which Hadoop's programs look for a key.
func fileFor(key string) string {
	switch {
	case strings.HasPrefix(key, "yarn.scheduler.capacity."), strings.HasPrefix(key, "capstan."):
		return config.SchedulerFile
	case strings.HasPrefix(key, "yarn."):
		return config.SiteFile
	}
	return config.CoreFile
}

func (c *Cluster) hadoopAddresses() config.Properties {
	settings := config.Properties{site.KeyHA: "true", nodeManager + "hostname": "127.0.0.1"}
	// Each NodeManager takes free ports, so that several can run.
	for _, service := range []string{"address", "localizer.address", "webapp.address", "collector-service.address"} {
		settings[nodeManager+service] = "${" + nodeManager + "hostname}:0"
	}
	var ids []string
	for _, server := range c.members(Server) {
		ids = append(ids, server.rmID())
		for i, key := range site.AddressKeys {
			settings[key+"."+server.rmID()] = server.Hadoop[i]
		}
	}
	settings[site.KeyIDs] = strings.Join(ids, ",")
	return settings
}

func (c *Cluster) hadoopDefaults() config.Properties {
	// A NodeManager empties its folders as it starts, so each needs its own.
	own := c.hadoopPath("node-${env.NODE:-1}")
	return config.Properties{
		"fs.defaultFS":                            "file:///",
		"hadoop.tmp.dir":                          c.hadoopPath("tmp"),
		"yarn.resourcemanager.cluster-id":         "capstan-dev",
		"yarn.resourcemanager.nodes.exclude-path": filepath.Join(c.HadoopConfDir(), excludeFile),
		nodeManager + "local-dirs":                filepath.Join(own, "local"),
		nodeManager + "log-dirs":                  filepath.Join(own, "logs"),
		nodeManager + "recovery.dir":              filepath.Join(own, "recovery"),
		nodeManager + "remote-app-log-dir":        c.hadoopPath("app-logs"),
		// A JVM reserves far more virtual memory than the check allows, and a laptop's disk is often over 90% full.
		nodeManager + "vmem-check-enabled":                                           "false",
		nodeManager + "disk-health-checker.max-disk-utilization-per-disk-percentage": "99",
	}
}
