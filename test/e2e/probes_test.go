package e2e

import (
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"capstan/cluster/dev"
)

// probeAt gives the status 0 if there is no answer.
func probeAt(address string) (status int, body string) {
	reply, err := http.Get(address)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

func (s shell) awaitProbe(address string, want int, parts ...string) {
	s.Helper()
	var body string
	s.eventually(address+" to give "+strconv.Itoa(want), func() bool {
		var status int
		status, body = probeAt(address)
		return status == want
	})
	s.contains(body, parts...)
}

// samples returns a server's metrics by their names and labels.
func (s shell) samples(server devProcess) map[string]float64 {
	s.Helper()
	status, body := probeAt(server.HTTP + "/metrics")
	equal(s, "the status of /metrics", status, http.StatusOK)
	values := map[string]float64{}
	for line := range strings.Lines(body) {
		if at := strings.LastIndexByte(line, ' '); strings.HasPrefix(line, "capstan_") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			s.check(err)
			values[line[:at]] = value
		}
	}
	return values
}

func (s shell) awaitSum(servers []devProcess, series string, want float64) {
	s.Helper()
	s.eventually(series+" to add up", func() bool {
		sum := 0.0
		for _, server := range servers {
			sum += s.samples(server)[series]
		}
		return sum == want
	})
}

// moveLead asks again if the successor misses the one election timeout that Raft gives it, as it can on a busy machine.
func (s shell) moveLead(to ...string) {
	s.Helper()
	s.eventually("a transfer", func() bool {
		transfer := s.start(append([]string{"raft", "transfer"}, to...)...)
		<-transfer.ended
		if strings.Contains(transfer.stderr.String(), "leadership transfer timeout") {
			return false
		}
		transfer.exits(0)
		return true
	})
}

func TestProbesAnswerWhileTheDataDirectoryIsBeingRead(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("pki", "init")
	s.ok("pki", "issue", "server", "s1")
	addresses, err := dev.FreeAddresses(3)
	s.check(err)
	// The first file that a server reads is a pipe, so its start lasts as long as the test.
	s.check(os.Mkdir(s.path("s1"), 0o700))
	s.check(syscall.Mkfifo(s.path("s1/unusable"), 0o600))
	s.start("server", "--credentials", "server-s1", "--data-dir", "s1", "--listen", addresses[0], "--gossip-listen", addresses[1], "--http-listen", addresses[2])
	base := "http://" + addresses[2]
	s.awaitProbe(base+"/livez?verbose", http.StatusOK, "[+]ping ok")
	s.awaitProbe(base+"/readyz", http.StatusServiceUnavailable, "[-]serving failed: it is starting")
	s.awaitProbe(base+"/metrics", http.StatusOK, "\ncapstan_ready 0\n", "capstan_build_info{")
}

func TestMetricsOutlastLeadersAndALostQuorumMakesAReplicaUnready(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.devUp("--agents", "1")
	servers := s.processes()[:3]
	first := s.process(s.leader())
	s.awaitProbe(first.HTTP+"/readyz?verbose", http.StatusOK, "[+]leader ok\n[+]caught_up ok\n")
	s.awaitProbe(first.HTTP+"/readyz/quorum", http.StatusNotFound, "quorum")

	s.ok("run", "-n", "3", "true")
	s.awaitSum(servers, "capstan_containers_allocated_total", 3)
	before := s.samples(first)
	s.moveLead()
	s.ok("run", "-n", "2", "true")
	s.moveLead(first.Name)
	s.awaitSum(servers, "capstan_containers_allocated_total", 5)
	s.awaitSum(servers, `capstan_containers_ended_total{state="succeeded"}`, 5)
	s.awaitSum(servers, `capstan_rpc_calls_total{method="Apps/SubmitApp",outcome="ok",protocol="grpc"}`, 2)
	s.awaitSum(servers, `capstan_nodes{kind="agent",state="schedulable"}`, 1)
	s.awaitSum(servers, "capstan_raft_tolerated_failures", 1)
	s.awaitSum(servers, `capstan_gossip_members{kind="server"}`, 9)
	after := s.samples(first)
	for series, value := range before {
		if name, _, _ := strings.Cut(series, "{"); (strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_count")) && after[series] < value {
			t.Errorf("%s went from %v to %v", series, value, after[series])
		}
	}
	if changes := "capstan_raft_leader_changes_total"; after[changes] <= before[changes] {
		t.Errorf("%s stayed at %v", changes, after[changes])
	}

	var others []string
	for _, server := range servers {
		if server.Name != first.Name {
			others = append(others, server.Name)
		}
	}
	s.kill(others...)
	s.awaitProbe(first.HTTP+"/readyz", http.StatusServiceUnavailable, "[+]serving ok", "[-]leader failed")
	s.awaitProbe(first.HTTP+"/readyz/disk", http.StatusOK)
	s.awaitProbe(first.HTTP+"/readyz?exclude=leader&exclude=caught_up", http.StatusOK)
	s.awaitProbe(first.HTTP+"/livez", http.StatusOK)
	s.awaitSum([]devProcess{first}, "capstan_raft_has_leader", 0)
	s.ok("dev", "start", others[0])
	s.awaitProbe(first.HTTP+"/readyz", http.StatusOK)
	s.awaitProbe(s.process(others[0]).HTTP+"/readyz", http.StatusOK)
}
