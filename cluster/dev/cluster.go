// Package dev runs a whole cluster on one host: real, detached processes of the
// current executable, on loopback, with everything that they need in one directory.
//
//	cluster.json   the shape and the ports
//	seed.xml       the first configuration, if one was given
//	ca/, admin/    the certificate authority, and the user's credentials
//	hadoop/        with YARN: conf/, and what NodeManagers write
//	NAME/          one process's credentials/, data/, log and pid
//
// It drives them only by their command lines, signals and the API. Start with
// Create, then read process.go.
package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"capstan/rpc/client"
	"capstan/rpc/pki"
)

const (
	manifestFile = "cluster.json"
	seedFile     = "seed.xml"
	authorityDir = "ca"
	adminDir     = "admin"
)

// ErrNoCluster means that a directory holds no dev cluster.
var ErrNoCluster = errors.New("there is no dev cluster")

// Kind is the command that a process runs.
type Kind string

// The kinds of process.
const (
	Server Kind = "server"
	Agent  Kind = "agent"
)

// A Cluster is a dev cluster's directory, whether or not its processes run.
// Several goroutines or programs may use one at once.
type Cluster struct {
	dir      string
	manifest manifest
	harness  Harness
}

type manifest struct {
	Shape   Shape    `json:"shape"`
	Members []member `json:"members"`
}

// A member is one process's name and addresses, which never change.
type member struct {
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	Gossip string `json:"gossip"`
	// API, HTTP and Console are empty for an agent.
	API     string `json:"api"`
	HTTP    string `json:"http"`
	Console string `json:"console"`
	// Hadoop has a server's Hadoop addresses, if those are open, in the order of site.AddressKeys.
	Hadoop []string `json:"hadoop,omitempty"`
}

// Process reports on one server or agent.
type Process struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// PID is 0 unless it is running, because the number may belong to another process by now.
	PID     int  `json:"pid"`
	Running bool `json:"running"`
	// Address is the host:port of a server's API, and HTTP the base URL of its health checks.
	Address string `json:"address"`
	HTTP    string `json:"http"`
	// Console is the URL of its web console.
	Console string `json:"console"`
	// YARNHTTP is the base URL of its YARN REST API, if that is open.
	YARNHTTP string `json:"yarn_http"`
	Log      string `json:"log"`
	DataDir  string `json:"data_dir"`
}

// Open reads the cluster in dir, and starts nothing. Without one, the error wraps ErrNoCluster.
func Open(dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	data, err := os.ReadFile(c.path(manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s; start one with `capstan dev up`", ErrNoCluster, dir)
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &c.manifest)
	if err != nil || len(c.Servers()) == 0 || slices.ContainsFunc(c.manifest.Members, func(m member) bool { return !memberName.MatchString(m.Name) }) {
		return nil, fmt.Errorf("%s does not describe a dev cluster; restore it, or use another directory", c.path(manifestFile))
	}
	return c, nil
}

// Shape returns what the cluster was created with.
func (c *Cluster) Shape() Shape { return c.manifest.Shape }

// Servers returns the host:port of each replica's API.
func (c *Cluster) Servers() []string {
	var addresses []string
	for _, m := range c.members(Server) {
		addresses = append(addresses, m.API)
	}
	return addresses
}

// CredentialsDir returns the folder of the admin's credentials.
func (c *Cluster) CredentialsDir() string { return c.path(adminDir) }

// Credentials loads the admin's credentials, which are named after the user who created the cluster.
func (c *Cluster) Credentials() (*pki.Credentials, error) { return pki.Load(c.CredentialsDir()) }

// AuthorityDir returns the folder of the certificate authority.
func (c *Cluster) AuthorityDir() string { return c.path(authorityDir) }

// Authority loads the certificate authority, which can issue further credentials.
func (c *Cluster) Authority() (*pki.Authority, error) { return pki.LoadAuthority(c.AuthorityDir()) }

// Dial returns a client that calls as the admin. A timeout of zero means the client's default.
func (c *Cluster) Dial(timeout time.Duration) (*client.Client, error) {
	credentials, err := c.Credentials()
	if err != nil {
		return nil, err
	}
	return client.Dial(client.Options{Servers: c.Servers(), Credentials: credentials, Timeout: timeout})
}

// Status reports on every process, servers first. It needs none of them to answer.
func (c *Cluster) Status() []Process {
	var report []Process
	for _, m := range c.manifest.Members {
		report = append(report, c.process(m).status())
	}
	return report
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) process(m member) process { return process{member: m, dir: c.path(m.Name)} }

func (c *Cluster) named(name string) (process, error) {
	var names []string
	for _, m := range c.manifest.Members {
		if m.Name == name {
			return c.process(m), nil
		}
		names = append(names, m.Name)
	}
	return process{}, fmt.Errorf("the dev cluster has no process %q; it has %s", name, strings.Join(names, ", "))
}

// members returns the processes of the given kinds.
func (c *Cluster) members(kinds ...Kind) []process {
	var found []process
	for _, m := range c.manifest.Members {
		if slices.Contains(kinds, m.Kind) {
			found = append(found, c.process(m))
		}
	}
	return found
}

// ownPaths lists all that the cluster keeps in its directory, the manifest last.
func (c *Cluster) ownPaths() []string {
	var paths []string
	for _, m := range c.manifest.Members {
		paths = append(paths, c.path(m.Name))
	}
	if c.Shape().YARN {
		paths = append(paths, c.path(hadoopDir))
	}
	return append(paths, c.path(authorityDir), c.path(adminDir), c.path(seedFile), c.path(manifestFile))
}
