package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

type settingsReport struct {
	Settings []struct{ Name, Value, Origin string }
}

func shellWithCredentials(t *testing.T) shell {
	s := newShell(t)
	s.ok("pki", "init")
	s.ok("pki", "issue", "server", "s1")
	s.ok("pki", "issue", "agent", "n1")
	return s
}

func TestCheckListsEverySettingAndStartsNothing(t *testing.T) {
	t.Parallel()
	s := shellWithCredentials(t)
	s.write("server.yaml", "data-dir: data\ncredentials: server-s1\nname: other\nlog-level: warn\n")
	s.write("agent.yaml", "data-dir: data\ncredentials: agent-n1\nname: other\nlog-level: warn\nservers: [127.0.0.1:1]\nresource: {fpga: 1, disk: 2}\n")
	for daemon, name := range map[string]string{"server": "s1", "agent": "n1"} {
		prefix := "CAPSTAN_" + strings.ToUpper(daemon) + "_"
		// The CLI's variables and a task's are none of a daemon's.
		in := s.with(prefix+"SETTINGS="+daemon+".yaml", prefix+"NAME="+name, "CAPSTAN_CREDENTIALS=absent", "CAPSTAN_SERVERS=nonsense", "CAPSTAN_NODE=x")
		origins := map[string]string{}
		for _, setting := range report[settingsReport](in, daemon, "--check", "--log-level", "error").Settings {
			origins[setting.Name] = setting.Origin
		}
		equal(s, "the origins", origins["data-dir"]+" "+origins["name"]+" "+origins["log-level"], daemon+".yaml:1 "+prefix+"NAME --log-level")
		for _, flag := range regexp.MustCompile(`(?m)^      --([\w-]+)`).FindAllStringSubmatch(s.ok(daemon, "--help"), -1) {
			equal(s, flag[1]+" is a setting", origins[flag[1]] != "", flag[1] != "check" && flag[1] != "timeout")
		}
	}
	_, err := os.Stat(s.path("data"))
	equal(s, "no data directory was made", os.IsNotExist(err), true)

	server := []string{"server", "--settings", "server.yaml", "--check"}
	s.fails(1, append(server, "--peers", "s1=127.0.0.1:1")...).says("do not include", "other")
	s.fails(1, append(server, "--credentials", "agent-n1")...).says("role agent")
	s.fails(1, append(server, "--config", "absent.xml")...).says("absent.xml")
	s.fails(1, append(server, "--console-cert", "absent.pem", "--console-key", "server-s1/key.pem")...).says("console's certificate", "absent.pem")
	s.fails(1, "agent", "--settings", "agent.yaml", "--check", "--name", "n1", "--label", "x y").says(`label "x y"`)
	s.write("server.yaml", "datadir: data\nlisten: 7400\n")
	s.fails(2, server...).says("server.yaml:1", `"data-dir"`, "server.yaml:2", "host:port")
}

func TestEveryLineOfAJSONLogIsJSON(t *testing.T) {
	t.Parallel()
	s := shellWithCredentials(t).with("CAPSTAN_SERVER_LOG_FORMAT=json", "CAPSTAN_AGENT_LOG_FORMAT=json", "CAPSTAN_AGENT_MISSPELT=1")
	checkLog := func(p *process, parts ...string) {
		for line := range strings.Lines(p.stderr.String()) {
			var entry map[string]any
			if err := json.Unmarshal([]byte(line), &entry); err != nil || entry["@level"] == nil || entry["@warn"] != nil {
				s.Errorf("not a line of a JSON log: %q", line)
			}
		}
		s.contains(p.stderr.String(), parts...)
	}
	common := []string{"--gossip-listen", "127.0.0.1:0", "--log-level", "trace"}
	server := s.start(append([]string{"server", "--data-dir", "s1", "--credentials", "server-s1", "--listen", "127.0.0.1:0"}, common...)...)
	server.awaitNote("entering leader state")
	checkLog(server.signal(syscall.SIGTERM).exits(0), `"@module":"s1.raft"`, `"address":"127.0.0.1:`)
	agent := s.start(append([]string{"agent", "--data-dir", "n1", "--credentials", "agent-n1", "--servers", "127.0.0.1:1", "--same-user", "--no-cgroups"}, common...)...)
	agent.awaitNote("127.0.0.1:1")
	checkLog(agent.signal(syscall.SIGTERM).exits(0), "CAPSTAN_AGENT_MISSPELT")
	checkLog(s.fails(1, "server", "--data-dir", "s1", "--credentials", "absent"), "absent")
	checkLog(s.fails(2, "agent", "--settings", "absent.yaml"), "absent.yaml")
}

func TestADevClusterIgnoresTheDaemonsVariables(t *testing.T) {
	t.Parallel()
	s := newShell(t).with("CAPSTAN_SERVER_SETTINGS=absent.yaml", "CAPSTAN_AGENT_SETTINGS=absent.yaml")
	defer s.ok("dev", "down", "--purge")
	s.ok("dev", "up", "--replicas", "1", "--agents", "1")
}

func TestVersionIsTheReplicas(t *testing.T) {
	s := sharedCluster(t)
	type versioned struct{ Version string }
	own := report[versioned](s, "version").Version
	equal(s, "the version", own, report[struct{ Replicas []versioned }](s, "raft", "status").Replicas[0].Version)
	s.contains(s.ok("version"), "capstan "+own+" (")
}

func TestCompletionAsksTheCluster(t *testing.T) {
	s := sharedCluster(t)
	id := strings.TrimSpace(s.ok("run", "--detach", "true"))
	for line, want := range map[string]string{
		"app logs": id, "app move x": "root.default", "run --queue": "root.default", "node drain": "agent-2", "raft transfer": "server-3",
		"pki issue": "admin", "node list -o": "json", "app": "kill",
	} {
		s.contains(s.ok(append(strings.Fields("__complete "+line), "")...), want)
	}
	equal(s, "the choices without a cluster", newShell(t).ok("__complete", "app", "logs", ""), ":4\n")
}

func TestRevokeReportsInJSON(t *testing.T) {
	s := sharedCluster(t)
	type revocation struct {
		Role, Name  string
		Connections int
	}
	equal(s, "the report", report[revocation](s, "pki", "revoke", "user", "nobody-here"), revocation{Role: "user", Name: "nobody-here"})
}
