package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"capstan/fsm"
	"capstan/proto/hadooppb"
)

func (s shell) gunzip(data []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	s.check(err)
	data, err = io.ReadAll(reader)
	s.check(err)
	return data
}

// unpackBundle returns the files, with the profiles uncompressed.
func (s shell) unpackBundle(name string) map[string]string {
	packed, err := os.ReadFile(s.path(name))
	s.check(err)
	files, archive := map[string]string{}, tar.NewReader(bytes.NewReader(s.gunzip(packed)))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		s.check(err)
		data, err := io.ReadAll(archive)
		s.check(err)
		if strings.HasSuffix(header.Name, ".pprof") {
			data = s.gunzip(data)
		}
		files[strings.TrimPrefix(header.Name, "capstan-debug/")] = string(data)
	}
}

// clusterKeys returns the keys of gossip and of tokens, from a backup, and every private key of the dev cluster.
func (s shell) clusterKeys() (keys [][]byte) {
	s.ok("snapshot", "save", "backup")
	saved, err := os.ReadFile(s.path("backup"))
	s.check(err)
	backup, _, err := fsm.ReadBackup(bytes.NewReader(saved), int64(len(saved)))
	s.check(err)
	state := backup.Image.State
	keys = [][]byte{state.Access.GetGossipKeys().GetCurrent(), state.TokenKeys.GetContainer()[0].GetSecret(), state.TokenKeys.GetNode()[0].GetSecret(), state.TokenKeys.GetMaster()[0].GetSecret()}
	s.check(filepath.WalkDir(s.home, func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); name == "key.pem" || name == "ca.key" {
			text, err := os.ReadFile(path)
			s.check(err)
			block, _ := pem.Decode(text)
			// These bytes are of the private number, and begin the second line of the file's base64.
			keys = append(keys, block.Bytes[48:63])
		}
		return nil
	}))
	equal(s, "there are private keys", len(keys) > 3+4, true)
	return keys
}

func TestASupportBundleHasNoSecretsAndNeedsNoQuorum(t *testing.T) {
	c := newYarnCluster(t, 1, `yarn.resourcemanager.zk-auth=digest:ana:planted-1
		root.default.db.password=planted-2
		yarn.log.server.url=http://ana:planted-3@logs/`, "--agents", "1")
	c.awaitContainers(c.detach("--env", "API_KEY=planted-4", "sh", "-c", "sleep 600 # planted-5"), 1)
	c.submit(func(asked *hadooppb.ApplicationSubmissionContext) {
		asked.AmContainerSpec.Environment = []*hadooppb.StringStringMap{{Key: new("KEY"), Value: new("planted-6")}}
	})
	c.nextLaunch()
	c.contains(c.ok("config", "show"), "planted-2")
	secrets := []string{"planted-", "PRIVATE KEY"}
	for _, key := range c.clusterKeys() {
		key = key[:15]
		secrets = append(secrets, string(key), hex.EncodeToString(key), base64.StdEncoding.EncodeToString(key))
	}
	check := func(name string, servers ...string) map[string]string {
		files := c.unpackBundle(name)
		for file, text := range files {
			for _, secret := range secrets {
				if strings.Contains(text, secret) {
					t.Errorf("%s holds %q", file, secret)
				}
			}
		}
		for _, server := range servers {
			for file, part := range map[string]string{
				"metrics.txt": "capstan_raft_term", "log.txt": "serving", "goroutines.txt": "followRaft", "heap.pprof": "inuse_space", "cpu.pprof": "nanoseconds",
				"config.json": `db.password": "<hidden>"`, "settings.json": server, "build.txt": "hashicorp/raft", "readyz.txt": "[+]serving ok",
			} {
				c.contains(files["replicas/"+server+"/"+file], part)
			}
		}
		return files
	}

	c.user("ana").fails(1, "debug", "--file", "whole.tar.gz").says("role admin")
	c.ok("debug", "--file", "whole.tar.gz", "--profile", "50ms")
	files := check("whole.tar.gz", "server-1", "server-2", "server-3")
	c.contains(files["status.json"], "leads in term")
	c.contains(files["nodes.json"], "agent-1")
	c.contains(files["queues.json"], "root.default")
	equal(c.shell, "what is missing", files["missing.txt"], "")
	file, err := os.Stat(c.path("whole.tar.gz"))
	c.check(err)
	equal(c.shell, "the mode", file.Mode().Perm(), 0o600)
	c.fails(1, "debug", "--file", "whole.tar.gz").says("exists")

	c.kill("server-1", "server-2")
	c.awaitProbe(c.process("server-3").HTTP+"/readyz/leader", 503)
	notes := c.start("debug", "--file", "part.tar.gz", "--profile", "50ms").exits(0).stderr.String()
	for _, said := range []string{notes, check("part.tar.gz", "server-3")["missing.txt"]} {
		c.contains(said, "server-1 at", "server-2 at", "nodes.json and queues.json: there is no leader")
	}
}
