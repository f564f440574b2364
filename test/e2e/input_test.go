package e2e

import (
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryHelpHasAnExample(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	listed := regexp.MustCompile(`(?m)^  (\w+) `)
	visited := 0
	var visit func(path []string)
	visit = func(path []string) {
		visited++
		help := s.ok(append(path, "--help")...)
		_, examples, _ := strings.Cut(help, "Examples:\n")
		s.contains(examples, strings.Join(append([]string{"capstan"}, path...), " "))
		_, children, _ := strings.Cut(help, "Available Commands:\n")
		for _, child := range listed.FindAllStringSubmatch(children, -1) {
			visit(append(path, child[1]))
		}
	}
	visit(nil)
	equal(s, "the walk reached the subcommands", visited > 30, true)
}

func TestWrongUsageExitsWith2(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for line, named := range map[string]string{
		"":                                   "name a command",
		"nod list":                           `"node"`,
		"help nothing":                       "nothing",
		"app":                                "status",
		"app status":                         "ID",
		"app list extra":                     "extra",
		"node list --colour":                 "--colour",
		"node list -o yaml":                  "json",
		"node list --timeout 0s":             "--timeout",
		"node list --servers no-port":        "host:port",
		"run":                                "command",
		"run -n 0 true":                      "--tasks",
		"run --memory lots true":             "512M",
		"run --gpus -1 true":                 "--gpus",
		"run --resource fpga true":           "NAME=N",
		"run --env =x true":                  "KEY=VALUE",
		"run --env CAPSTAN_NO true":          "CAPSTAN_NO",
		"run echo \xff":                      "UTF-8",
		"run --name \xff true":               "UTF-8",
		"run --priority high true":           "--priority",
		"run --lifetime 5 true":              "--lifetime",
		"app move x":                         "QUEUE",
		"app priority x 2147483648":          "2147483647",
		"node update n":                      "--reset",
		"node update n --label=":             "--no-label",
		"node update n --label a --no-label": "either",
		"config show --version 0":            "--version",
		"config rollback last":               "VERSION",
		"dev up --replicas 2":                "replicas",
		"config init --queues a=50":          "--queues",
		"pki issue wizard ana":               "wizard",
		"server --credentials x":             "--data-dir",
		"server --peers s1":                  "name=host:port",
		"agent --log-level loud":             "--log-level",
	} {
		usage := s.fails(2, strings.Fields(line)...)
		usage.says(named, "--help")
		equal(s, "stdout", usage.stdout.String(), "")
	}
	s.with("CAPSTAN_TIMEOUT=soon").fails(2, "node", "list").says("CAPSTAN_TIMEOUT")
}

func TestWithoutAClusterCommandsSayHowToGetOne(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.fails(1, "run", "true").says("capstan dev up", "capstan cluster use")
	s.fails(1, "dev", "status").says("capstan dev up")
	s.ok("dev", "down", "--purge")
}

func TestRefusedJobsLeaveNoApp(t *testing.T) {
	s := sharedCluster(t)
	for flags, parts := range map[string][]string{
		"--queue nowhere": {"nowhere", "root.default"},
		"--memory 1T":     {"1T", "64G"},
		"--vcores 65":     {"65", "64"},
		"--gpus 1":        {"gpu"},
		"--label moon":    {"moon"},
		"--retries 1000":  {"1000"},
	} {
		s.fails(1, append(append([]string{"run", "--name", s.dir}, strings.Fields(flags)...), "true")...).says(parts...)
	}
	equal(s, "apps", len(s.ownApps()), 0)
}

func TestUnknownThingsAreNamed(t *testing.T) {
	s := sharedCluster(t)
	s.fails(1, "run", "no-such-command").says("no-such-command", "not found")
	s.fails(1, "run", "--workdir", "no-such-directory", "true").says("no-such-directory")
	s.fails(1, "app", "status", "application_1_0001").says("application_1_0001", "app list")
	s.fails(1, "app", "kill", "nonsense").says("nonsense")
	s.fails(1, "app", "why", "application_1_0001").says("application_1_0001")
	s.fails(1, "node", "update", "agent-9", "--reset").says("agent-9", "node list")
	s.fails(1, "config", "show", "--version", "9").says("version 9")
	s.fails(1, "config", "rollback").says("first configuration")
	s.fails(1, "raft", "transfer", "server-9").says("server-9")
	s.fails(1, "dev", "start", "agent-9").says("agent-9", "agent-2")
}

func TestFlagsOverrideVariablesWhichOverrideTheHome(t *testing.T) {
	s := sharedCluster(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer func() { s.check(listener.Close()) }()
	silent := listener.Addr().String()
	misled := s.with("CAPSTAN_SERVERS="+silent, "CAPSTAN_TIMEOUT=200ms")
	misled.fails(3, "node", "list").says(silent, "200ms")
	misled.ok("node", "list", "--servers", s.process("server-1").Address, "--timeout", "1m")
	s.with("CAPSTAN_CREDENTIALS=missing").fails(1, "node", "list").says("missing")
}

func TestConfigInitAndCheckNeedNoCluster(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const file = "capacity-scheduler.xml"
	s.ok("config", "init", "--queues", "a=50,b=30,c=20")
	s.fails(1, "config", "init").says(file, "exists")
	written, err := os.ReadFile(s.path(file))
	s.check(err)
	equal(s, "the file", string(written), s.ok("config", "init", "--queues", "a=50,b=30,c=20", "-"))
	s.contains(s.ok("config", "check", ".", "-o", "json"), `"path": "root.c"`, `"leaf": true`, `"warnings": []`)

	s.write("sum.xml", strings.Replace(string(written), ">30<", ">40<", 1))
	s.fails(1, "config", "check", "sum.xml").says("sum.xml", "110%")
	s.write("cut.xml", string(written[:200]))
	s.fails(1, "config", "check", "cut.xml").says("cut.xml:")
	s.fails(1, "config", "check", "absent.xml").says("absent.xml")
}
