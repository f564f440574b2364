package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"

	"capstan/cluster/store"
	"capstan/proto/apipb"
	"capstan/rpc"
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
	voter    bool
}

// members lists the replicas in Raft's configuration, or else those that are to form it.
func (r *replica) members() []member {
	var members []member
	for _, server := range r.raft.GetConfiguration().Configuration().Servers {
		_, hostPort := splitRaftAddress(server.Address)
		members = append(members, member{id: server.ID, name: store.NameOf(server.ID), hostPort: hostPort, voter: server.Suffrage == raft.Voter})
	}
	if len(members) == 0 {
		for _, name := range r.peerNames() {
			members = append(members, member{name: name, hostPort: r.Peers[name], voter: !r.Join})
		}
	}
	return members
}

// memberIDs is empty until the cluster is formed.
func (r *replica) memberIDs() (ids []string) {
	for _, server := range r.raft.GetConfiguration().Configuration().Servers {
		ids = append(ids, string(server.ID))
	}
	return ids
}

func (r *replica) memberNamed(name string) (member, bool) {
	for _, m := range r.members() {
		if m.name == name {
			return m, true
		}
	}
	return member{}, false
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
			if m.id == r.storage.ID || m.id == "" && m.name == r.Name {
				a.value, a.err = local()
			} else {
				a.value, a.err = ask(r, m.hostPort, remote)
			}
		})
	}
	asking.Wait()
	return answers
}

func ask[T any](r *replica, hostPort string, question func(apipb.PeersClient) (T, error)) (value T, err error) {
	conn := r.peers.conn(hostPort)
	if conn == nil {
		return value, errors.New("its address cannot be dialled")
	}
	return question(apipb.NewPeersClient(conn))
}

func describe(ctx context.Context, request *apipb.DescribeRequest) func(apipb.PeersClient) (*apipb.DescribeResponse, error) {
	return func(peer apipb.PeersClient) (*apipb.DescribeResponse, error) {
		return peer.Describe(ctx, request)
	}
}

// describeAll counts a member as unreachable if another server answers at its address, or if it is shut out.
func (r *replica) describeAll(ctx context.Context) []answer[*apipb.DescribeResponse] {
	ctx, cancel := mostOf(ctx, describeLimit)
	defer cancel()
	answers := askAll(r,
		func() (*apipb.DescribeResponse, error) { return r.Describe(nil), nil },
		describe(ctx, &apipb.DescribeRequest{Members: r.memberIDs()}))
	for i, a := range answers {
		if a.err == nil && a.id != "" && a.value.GetId() != string(a.id) {
			r.heedRestore(a.value.GetCluster(), a.value.GetEpoch())
			answers[i].value, answers[i].err = nil, fmt.Errorf("another server, %s, answers at its address", a.value.GetId())
		} else if a.err == nil && rpc.Revoked(r.Access(), pki.Identity{Role: pki.Server, Name: a.value.GetHolder()}, issuanceOf(a.value)) {
			answers[i].value, answers[i].err = nil, errors.New("its certificate has been revoked; issue it a new one, or remove it")
		}
	}
	return answers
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
