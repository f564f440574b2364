package cluster

import (
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

func TestAFollowerThatIsFarBehindIsUnready(t *testing.T) {
	c := newCluster(t, 3)
	leader, name := c.roles()
	follower := c.replica(name)
	c.eventually("the follower to be ready", func() bool {
		_, passed := verdict(follower.readiness())
		return passed
	})
	// What a leader with a long log says to a follower that has just returned. Its old term keeps Raft from acting on it.
	own := c.replica(leader).transport
	request := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, PrevLogEntry: 1, LeaderCommitIndex: 3 * maxReadyLag}
	c.eventually("the follower to be unready", func() bool {
		c.must(own.NetworkTransport.AppendEntries(follower.storage.ID, follower.transport.LocalAddr(), request, &raft.AppendEntriesResponse{}))
		listing, passed := verdict(follower.readiness())
		return !passed && strings.Contains(listing, "[+]leader ok\n[-]caught_up failed: it is 29")
	})
}
