package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"capstan/rpc/pki"
)

// maxConnections is for one person. Agents may all share a certificate.
const maxConnections = 10_000

// connections are those of the API and of Raft, so that they can be closed when their certificates are no longer good.
type connections struct {
	mu       sync.Mutex
	byHolder map[holder]map[*connection]struct{}
}

type holder struct {
	role pki.Role
	name string
}

type connection struct {
	net.Conn
	state  tls.ConnectionState
	holder holder
	issued pki.Issuance
	among  *connections
}

// add closes the connection if it fails.
func (all *connections) add(conn net.Conn, state tls.ConnectionState) (*connection, error) {
	peer, err := pki.PeerOf(state)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &connection{Conn: conn, state: state, holder: holder{peer.Role, peer.Name}, issued: pki.IssuanceOf(state.PeerCertificates[0]), among: all}
	if !all.enter(c) {
		return nil, errors.Join(fmt.Errorf("%s has %d connections, which is the limit", peer.Name, maxConnections), conn.Close())
	}
	return c, nil
}

func (all *connections) enter(c *connection) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byHolder[c.holder] == nil {
		all.byHolder[c.holder] = map[*connection]struct{}{}
	}
	if c.holder.role != pki.Agent && len(all.byHolder[c.holder]) == maxConnections {
		return false
	}
	all.byHolder[c.holder][c] = struct{}{}
	return true
}

func (c *connection) Close() error {
	c.among.mu.Lock()
	if delete(c.among.byHolder[c.holder], c); len(c.among.byHolder[c.holder]) == 0 {
		delete(c.among.byHolder, c.holder)
	}
	c.among.mu.Unlock()
	return c.Conn.Close()
}

// cut closes those for which check fails, and returns its errors.
func (all *connections) cut(check func(*connection) error) (reasons []error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, held := range all.byHolder {
		for c := range held {
			if err := check(c); err != nil {
				reasons = append(reasons, err)
				// TLS's farewell may wait for a peer that does not read.
				go func() { _ = c.Close() }()
			}
		}
	}
	return reasons
}

func (all *connections) count() map[holder]int {
	all.mu.Lock()
	defer all.mu.Unlock()
	counts := map[holder]int{}
	for peer, held := range all.byHolder {
		counts[peer] = len(held)
	}
	return counts
}

// byRole counts them, and finds the certificate that expires first.
func (all *connections) byRole() (counts map[pki.Role]int, expiries map[pki.Role]time.Time) {
	counts, expiries = map[pki.Role]int{}, map[pki.Role]time.Time{}
	all.mu.Lock()
	defer all.mu.Unlock()
	for peer, held := range all.byHolder {
		first := expiries[peer.role]
		for c := range held {
			if expiry := c.state.PeerCertificates[0].NotAfter; first.IsZero() || expiry.Before(first) {
				first = expiry
			}
		}
		counts[peer.role], expiries[peer.role] = counts[peer.role]+len(held), first
	}
	return counts, expiries
}
