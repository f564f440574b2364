package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

// describeLimit is how long a peer has to say how it is.
const describeLimit = time.Second

// member is one replica of the cluster. Its id is empty until the cluster is formed.
type member struct {
	id       raft.ServerID
	name     string
	hostPort string
}

// members lists the replicas in Raft's configuration, or else those that are to form it.
func (r *replica) members() []member {
	var members []member
	for _, server := range r.raft.GetConfiguration().Configuration().Servers {
		_, hostPort := splitRaftAddress(server.Address)
		members = append(members, member{id: server.ID, name: nameOf(server.ID), hostPort: hostPort})
	}
	if len(members) == 0 {
		for _, name := range r.peerNames() {
			members = append(members, member{name: name, hostPort: r.Peers[name]})
		}
	}
	return members
}

// answer is what one member said, or why it did not.
type answer[T any] struct {
	member
	value T
	err   error
}

// askAll puts a question to every member at once, this replica included.
func askAll[T any](r *replica, local func() (T, error), remote func(apipb.PeersClient) (T, error)) []answer[T] {
	members := r.members()
	answers := make([]answer[T], len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		a := &answers[i]
		a.member = m
		asking.Go(func() {
			if m.name == r.Name {
				a.value, a.err = local()
			} else if conn := r.peers.conn(m.hostPort); conn != nil {
				a.value, a.err = remote(apipb.NewPeersClient(conn))
			} else {
				a.err = errors.New("its address cannot be dialled")
			}
		})
	}
	asking.Wait()
	return answers
}

func (r *replica) describeAll(ctx context.Context) []answer[*apipb.DescribeResponse] {
	ctx, cancel := context.WithTimeout(ctx, describeLimit)
	defer cancel()
	return askAll(r,
		func() (*apipb.DescribeResponse, error) { return r.Describe(), nil },
		func(peer apipb.PeersClient) (*apipb.DescribeResponse, error) {
			return peer.Describe(ctx, &apipb.DescribeRequest{})
		})
}

// peers keeps a connection open to each other replica, so that forwarding to a new leader needs no handshake.
type peers struct {
	creds *pki.Credentials

	mu     sync.Mutex
	conns  map[string]*grpc.ClientConn
	gossip map[string]string
}

func newPeers(creds *pki.Credentials) *peers {
	return &peers{creds: creds, conns: map[string]*grpc.ClientConn{}, gossip: map[string]string{}}
}

// conn returns the connection to an address, or nil if gRPC cannot make sense of it.
func (p *peers) conn(hostPort string) grpc.ClientConnInterface {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns[hostPort] == nil {
		conn, err := wire.Dial(hostPort, p.creds)
		if err != nil {
			return nil
		}
		p.conns[hostPort] = conn
	}
	return p.conns[hostPort]
}

func (p *peers) noteGossipAddress(name, address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gossip[name] = address
}

func (p *peers) gossipAddresses() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Values(p.gossip))
}

func (p *peers) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		err = errors.Join(err, conn.Close())
	}
	return err
}
