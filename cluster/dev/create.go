package dev

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"capstan/rpc/durable"
	"capstan/rpc/pki"
	"capstan/scheduler/config"
)

const (
	maxReplicas, maxAgents = 7, 100
	// createTries is above one because another program can take a port between its choice and its use.
	createTries = 3
)

// ErrExists means that a directory already holds a dev cluster.
var ErrExists = errors.New("there is a dev cluster already")

var (
	memberName = regexp.MustCompile(`^(server|agent)-\d+$`)
	notInName  = regexp.MustCompile(`[^\pL\pN._@$-]`)
)

// Shape is how many processes a cluster has, and what each agent offers.
type Shape struct {
	Replicas int `json:"replicas"`
	// Agents may be 0.
	Agents int `json:"agents"`
	// A size of 0 is detected, so that each agent offers the whole host.
	AgentMemoryMB int64 `json:"agent_memory_mb"`
	AgentVCores   int64 `json:"agent_vcores"`
	// YARN opens the Hadoop ports.
	YARN bool `json:"yarn"`
}

// Names returns those of the processes of one kind.
func (s Shape) Names(kind Kind) []string {
	var names []string
	for i := range map[Kind]int{Server: s.Replicas, Agent: s.Agents}[kind] {
		names = append(names, fmt.Sprint(kind, "-", i+1))
	}
	return names
}

// Validate reports why no cluster can have the shape, if none can.
func (s Shape) Validate() error {
	switch {
	case s.Replicas < 1 || s.Replicas > maxReplicas || s.Replicas%2 == 0:
		return fmt.Errorf("a dev cluster has 1, 3, 5 or 7 replicas, not %d", s.Replicas)
	case s.Agents < 0 || s.Agents > maxAgents:
		return fmt.Errorf("a dev cluster has 0 to %d agents, not %d", maxAgents, s.Agents)
	}
	return nil
}

// Options describe a new cluster.
type Options struct {
	Shape
	// Seed is its first configuration. Nil means config.Default.
	Seed config.Properties
	// SeedPath is the file or folder that Seed came from. With YARN, all its settings are carried over.
	SeedPath string
	// Harness, if set, prepares every process that the returned Cluster starts.
	Harness Harness
}

// Create makes a cluster in dir, starts it, and returns once it is ready, as Up
// does. After an error no file or process of it is left. The processes outlive
// ctx and the caller: end them with Down or Purge.
func Create(ctx context.Context, dir string, options Options) (*Cluster, error) {
	err := options.Validate()
	if err == nil && options.Seed != nil {
		_, _, err = config.Parse(options.Seed)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		c, err := create(ctx, dir, options)
		// A process's error comes as text, from its log.
		if err == nil || try == createTries || !strings.Contains(err.Error(), syscall.EADDRINUSE.Error()) {
			return c, err
		}
	}
}

func create(ctx context.Context, dir string, options Options) (*Cluster, error) {
	unlock, err := lockDir(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := Open(dir); !errors.Is(err, ErrNoCluster) {
		return nil, cmp.Or(err, fmt.Errorf("%w in %s", ErrExists, dir))
	}
	members, err := planMembers(options.Shape)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, manifest: manifest{Shape: options.Shape, Members: members}, harness: options.Harness}
	for _, path := range c.ownPaths() {
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s is in the way of a new dev cluster; move it, or use another directory", path)
		}
	}
	if err = c.writeFiles(options.Seed); err == nil && options.YARN {
		err = c.writeHadoopFolder(options.SeedPath)
	}
	if err == nil {
		err = c.bringUp(ctx, c.members(Server, Agent))
	}
	if err != nil {
		return nil, errors.Join(err, c.purge())
	}
	return c, nil
}

// writeFiles begins with the manifest, so that Purge can clear up after a crash.
func (c *Cluster) writeFiles(seed config.Properties) error {
	data, err := json.MarshalIndent(c.manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := durable.WriteData(c.path(manifestFile), append(data, '\n')); err != nil {
		return err
	}
	if seed != nil {
		if err := os.WriteFile(c.path(seedFile), seed.XML(), 0o600); err != nil {
			return err
		}
	}
	return c.writeCredentials()
}

func (c *Cluster) writeCredentials() error {
	authority, err := pki.NewAuthority()
	if err != nil {
		return err
	}
	holders := map[string]pki.Identity{c.CredentialsDir(): {Role: pki.Admin, Name: adminName(userName())}}
	for _, p := range c.members(Server, Agent) {
		holders[p.credentialsDir()] = pki.Identity{Role: pki.Role(p.Kind), Name: p.Name}
	}
	for dir, identity := range holders {
		credentials, err := authority.Issue(identity, nil, 0)
		if err == nil {
			err = credentials.Save(dir)
		}
		if err != nil {
			return err
		}
	}
	return authority.Save(c.AuthorityDir())
}

// SeededWith reports whether the cluster was created with exactly this configuration.
func (c *Cluster) SeededWith(seed config.Properties) bool {
	saved, err := os.ReadFile(c.path(seedFile))
	return err == nil && bytes.Equal(saved, seed.XML())
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// adminName makes a user's name, such as CORP\ana, fit for a certificate.
func adminName(user string) string {
	name := notInName.ReplaceAllString(user, "_")
	if (pki.Identity{Role: pki.Admin, Name: name}).Validate() != nil {
		return "admin"
	}
	return name
}
