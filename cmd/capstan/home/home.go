// Package home is the CLI's folder, CAPSTAN_HOME, and what it says about the cluster to call.
//
// It holds either cluster.json, the settings of a real cluster, or dev/, a dev cluster.
package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"capstan/cluster/dev"
)

// A Home is the folder's absolute path. The folder need not exist.
type Home string

// Settings say how to reach a cluster.
type Settings struct {
	// Servers holds the host:port of at least one replica.
	Servers []string `json:"servers"`
	// Credentials is a folder that `capstan pki issue` wrote. In the file, it may be relative to the home.
	Credentials string `json:"credentials"`
}

// Find returns $CAPSTAN_HOME, or else ~/.capstan.
func Find() (Home, error) {
	dir := os.Getenv("CAPSTAN_HOME")
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set CAPSTAN_HOME to a folder for Capstan's settings", err)
		}
		dir = filepath.Join(user, ".capstan")
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

// DevDir returns the directory of the dev cluster.
func (h Home) DevDir() string { return filepath.Join(string(h), "dev") }

// SettingsFile returns the path of a real cluster's settings.
func (h Home) SettingsFile() string { return filepath.Join(string(h), "cluster.json") }

// Complete fills in what overrides leave out, from the settings file or else the dev cluster.
func Complete(overrides Settings) (Settings, error) {
	if overrides.complete() {
		return overrides, nil
	}
	h, err := Find()
	if err != nil {
		return Settings{}, err
	}
	s, err := h.read()
	if err != nil {
		return Settings{}, err
	}
	if len(overrides.Servers) > 0 {
		s.Servers = overrides.Servers
	}
	if overrides.Credentials != "" {
		s.Credentials = overrides.Credentials
	}
	switch {
	case len(s.Servers) == 0:
		return s, fmt.Errorf("no cluster is configured in %s; start one with `capstan dev up`, or name one with `capstan cluster use`", h)
	case s.Credentials == "":
		return s, fmt.Errorf("no credentials are configured in %s; name their folder with --credentials or `capstan cluster use`", h)
	}
	return s, nil
}

func (s Settings) complete() bool { return len(s.Servers) > 0 && s.Credentials != "" }

// IsDev reports whether the settings lead to the home's dev cluster, whose agents are on this host.
func (s Settings) IsDev() bool {
	h, err := Find()
	if err != nil {
		return false
	}
	cluster, err := dev.Open(h.DevDir())
	return err == nil && slices.ContainsFunc(s.Servers, func(address string) bool { return slices.Contains(cluster.Servers(), address) })
}

func (h Home) read() (s Settings, err error) {
	data, err := os.ReadFile(h.SettingsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return h.devSettings()
	} else if err != nil {
		return s, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return s, fmt.Errorf("%s is damaged: %w; write it again with `capstan cluster use`", h.SettingsFile(), err)
	}
	if s.Credentials != "" && !filepath.IsAbs(s.Credentials) {
		s.Credentials = filepath.Join(string(h), s.Credentials)
	}
	return s, nil
}

func (h Home) devSettings() (Settings, error) {
	cluster, err := dev.Open(h.DevDir())
	if errors.Is(err, dev.ErrNoCluster) {
		return Settings{}, nil
	} else if err != nil {
		return Settings{}, err
	}
	return Settings{Servers: cluster.Servers(), Credentials: cluster.CredentialsDir()}, nil
}

// Save writes the settings file, unless that would hide a dev cluster.
func (h Home) Save(s Settings) (err error) {
	if _, err := dev.Open(h.DevDir()); err == nil {
		return fmt.Errorf("%s holds a dev cluster; set CAPSTAN_HOME to another folder, or remove it with `capstan dev down --purge`", h)
	}
	if s.Credentials, err = filepath.Abs(s.Credentials); err != nil {
		return err
	}
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return err
	}
	return os.WriteFile(h.SettingsFile(), append(data, '\n'), 0o600)
}

// AdmitDev refuses a dev cluster beside a real one's settings, where it would be unclear which one a command calls.
func (h Home) AdmitDev() error {
	if _, err := os.Lstat(h.SettingsFile()); err == nil {
		return fmt.Errorf("%s names another cluster; set CAPSTAN_HOME to another folder for a dev cluster, or remove that file", h.SettingsFile())
	}
	return nil
}
