//go:build hadoop

package yarn

import (
	"slices"
	"syscall"

	"capstan/test/hadoop/stock"
)

// replica returns the server that has an rm-id. Its web address is what yarn-site.xml and `dev status` both show.
func (s shell) replica(id string) stock.Server {
	s.Helper()
	url, servers := "http://"+s.Setting("yarn.resourcemanager.webapp.address."+id), s.Servers()
	i := slices.IndexFunc(servers, func(server stock.Server) bool { return server.YarnHTTP == url })
	if i < 0 {
		s.Fatalf("no server has %s, the address of %s: %v", url, id, servers)
	}
	return servers[i]
}

func (s shell) makeLeader(id string) stock.Server {
	s.Helper()
	server := s.replica(id)
	if s.Leader() != server.Name {
		s.Capstan("raft", "transfer", server.Name).OK()
	}
	s.equal("leader", s.Leader(), server.Name)
	return server
}

func (s shell) kill(servers ...stock.Server) {
	s.Helper()
	for _, server := range servers {
		if !server.Running || server.PID <= 0 {
			s.Fatalf("%s is not running", server.Name)
		}
		s.check(syscall.Kill(server.PID, syscall.SIGKILL))
	}
	for _, server := range servers {
		stock.Eventually(s, server.Name+" to be gone", func() bool { return syscall.Kill(server.PID, 0) != nil })
	}
}

// restart starts the servers together, since none is ready without a majority.
func (s shell) restart(servers ...stock.Server) {
	s.Helper()
	var starts []*stock.Process
	for _, server := range servers {
		starts = append(starts, s.Capstan("dev", "start", server.Name))
	}
	for _, start := range starts {
		start.OK()
	}
}
