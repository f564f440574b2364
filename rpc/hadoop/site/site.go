// Package site holds what each replica takes for itself from a Hadoop configuration
// folder: where it listens and for whom, and how it finds groups and racks.
//
// Nothing here is replicated; that is scheduler/config's part. A folder that asks for
// something that Capstan would have to do without is refused. Start with Load, then catalog.go.
package site

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"capstan/scheduler/config"
)

// Options are what the command line adds to the folder.
type Options struct {
	// ID is this replica's rm-id. If empty it is yarn.resourcemanager.ha.id, or else
	// Name if that is an rm-id, or else the one whose address is on this host.
	ID, Name string
	// Allowed lists the networks that may connect. Without any, only loopback can be listened on.
	Allowed []netip.Prefix
	// Administration lets rmadmin and the REST API change the cluster.
	Administration bool
	Logger         hclog.Logger
}

// Site is one replica's settings. Several goroutines may use it at once.
type Site struct {
	// ID is its rm-id, or empty without HA.
	ID string
	// ClusterID is yarn.resourcemanager.cluster-id, which only labels replies.
	ClusterID string
	// These are the addresses to listen on.
	Client, Master, Tracker, Admin, Web string
	// WebAddresses has the host:port of every replica's web port as others reach it, its own first.
	WebAddresses []string
	// Addresses has all five of every replica.
	Addresses      []string
	Administration bool
	// WebUser is who a web request is from if it names nobody.
	WebUser string
	// Warnings are the folder's differences from Hadoop that stop nothing.
	Warnings []string

	folder  string
	allowed []netip.Prefix
	logger  hclog.Logger
	hosts   *hosts
	groups  atomic.Pointer[groups]
}

// Load reads a folder. If it has blockers, the error lists them all, and wraps config.ErrInvalid.
func Load(folder string, options Options) (*Site, error) {
	r, err := read(folder)
	if err != nil {
		return nil, err
	}
	s := &Site{
		Administration: options.Administration, WebUser: cmp.Or(r.Get(keyWebUser).Value, "dr.who"), ClusterID: r.Get(rm + "cluster-id").Value,
		folder: r.folder, allowed: options.Allowed, logger: options.Logger,
	}
	if s.logger == nil {
		s.logger = hclog.NewNullLogger()
	}
	managers, groups, racks := r.review()
	if err := r.Err(); err != nil {
		return nil, err
	}
	own, err := r.choose(managers, options)
	if err != nil {
		return nil, err
	}
	s.take(own, managers, r.Get(keyBindHost).Value)
	s.Warnings, s.hosts = r.Warnings, newHosts(racks, s.logger)
	s.groups.Store(groups)
	return s, nil
}

// PathKeys are the keys whose values are files that a server reads.
var PathKeys = append([]string{keyRackScript, keyRackTable}, config.PathKeys...)

// IsFolder reports whether path is a folder with a site's files, and not with queues alone.
func IsFolder(path string) bool {
	return path != "" && slices.ContainsFunc([]string{config.CoreFile, config.SiteFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	})
}

// Check finds all that stands in the way of serving from a folder, on any host.
func Check(folder string) (Findings, error) {
	r, err := read(folder)
	if err != nil {
		return Findings{}, err
	}
	r.review()
	return r.Findings, nil
}

// Source reads the folder afresh, for its replicated settings.
func (s *Site) Source() (*config.Source, error) { return ReadSource(s.folder) }

// ReadSource is config.Load on this host's files and environment.
func ReadSource(path string) (*config.Source, error) { return onThisHost(config.Load, path) }

// ReadSettings is config.ReadSettings on this host's files and environment.
func ReadSettings(path string) (*config.Settings, error) {
	return onThisHost(config.ReadSettings, path)
}

// ThisHost is the files and the environment of this process.
var ThisHost = config.Host{FS: os.DirFS("/"), LookupEnv: os.LookupEnv}

func onThisHost[T any](read func(config.Host, string) (*T, error), path string) (*T, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return read(ThisHost, strings.TrimPrefix(path, "/"))
}

func read(folder string) (*reader, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give the Hadoop configuration folder that holds %s", folder, config.SiteFile)
	}
	settings, err := ReadSettings(folder)
	return &reader{Settings: settings, folder: folder}, err
}
