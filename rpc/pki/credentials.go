package pki

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ServerName is the DNS name that every server's certificate carries, and no other.
// Clients verify it instead of the address, so a replica can move without a new certificate.
const ServerName = "server.capstan.internal"

// Credentials are what one identity needs to talk to a cluster.
type Credentials struct {
	Identity Identity
	// GossipKey is set for servers and agents only.
	GossipKey []byte

	authority *x509.Certificate
	cert      *x509.Certificate
	key       *ecdsa.PrivateKey
}

// Expiry returns when the certificate stops being valid.
func (c *Credentials) Expiry() time.Time { return c.cert.NotAfter }

// Save writes ca.crt, cert.pem, key.pem and any gossip.key into dir. It replaces
// earlier credentials, which is how they are renewed, but refuses an authority's folder.
func (c *Credentials) Save(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, authorityKeyFile)); err == nil {
		return fmt.Errorf("%w in %s; give %s a folder of its own", ErrExists, dir, c.Identity.Name)
	}
	keyPEM, err := encodeKey(c.key)
	if err != nil {
		return err
	}
	files := []file{
		{authorityCertFile, encodeCertificate(c.authority), public},
		{keyFile, keyPEM, secret},
		{certFile, encodeCertificate(c.cert), public},
	}
	if c.GossipKey != nil {
		files = append(files, file{gossipKeyFile, encodeGossipKey(c.GossipKey), secret})
	} else if err := os.Remove(filepath.Join(dir, gossipKeyFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove the gossip key of earlier credentials: %w", err)
	}
	return writeFiles(dir, files, os.Rename)
}

// Load reads and checks what Save wrote. A missing file gives an error that wraps fs.ErrNotExist.
func Load(dir string) (*Credentials, error) {
	c, err := load(dir, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%w; copy the whole folder again, or issue new credentials with `capstan pki`", err)
	}
	return c, nil
}

func load(dir string, now time.Time) (*Credentials, error) {
	authorityPath, certPath := filepath.Join(dir, authorityCertFile), filepath.Join(dir, certFile)
	authority, err := readCertificate(authorityPath)
	if err != nil {
		return nil, err
	}
	cert, key, err := readPair(dir, certFile, keyFile)
	if err != nil {
		return nil, err
	}
	if cert.CheckSignatureFrom(authority) != nil {
		return nil, fmt.Errorf("%s is not signed by the authority in %s", certPath, authorityPath)
	}
	if err := checkDates(authorityPath, authority, now); err != nil {
		return nil, err
	}
	if err := checkDates(certPath, cert, now); err != nil {
		return nil, err
	}
	c := &Credentials{authority: authority, cert: cert, key: key}
	if c.Identity, err = IdentityOf(cert); err != nil {
		return nil, fmt.Errorf("%s: %w", certPath, err)
	}
	if c.Identity.Role.gossips() {
		if c.GossipKey, err = readGossipKey(filepath.Join(dir, gossipKeyFile)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func checkDates(path string, cert *x509.Certificate, now time.Time) error {
	switch {
	case now.After(cert.NotAfter):
		return fmt.Errorf("%s expired on %s", path, date(cert.NotAfter))
	case now.Before(cert.NotBefore):
		return fmt.Errorf("%s is not valid until %s, and this host's clock says %s", path, date(cert.NotBefore), date(now))
	}
	return nil
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// ServerTLS returns a new configuration that admits only clients with an identity from this authority.
func (c *Credentials) ServerTLS() *tls.Config {
	config := c.baseTLS()
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs = c.pool()
	config.VerifyConnection = func(state tls.ConnectionState) error {
		_, err := PeerOf(state)
		return err
	}
	return config
}

// ClientTLS returns a new configuration that accepts only this authority's servers, at any address.
func (c *Credentials) ClientTLS() *tls.Config {
	config := c.baseTLS()
	config.RootCAs = c.pool()
	config.ServerName = ServerName
	config.VerifyConnection = func(state tls.ConnectionState) error {
		peer, err := PeerOf(state)
		if err == nil && peer.Role != Server {
			return fmt.Errorf("%w: the peer is %s %s, not a server", ErrBadIdentity, peer.Role, peer.Name)
		}
		return err
	}
	return config
}

// PeerOf returns the verified identity at the other end of a connection.
func PeerOf(state tls.ConnectionState) (Identity, error) {
	if len(state.VerifiedChains) == 0 {
		return Identity{}, fmt.Errorf("%w: the peer showed no verified certificate", ErrBadIdentity)
	}
	return IdentityOf(state.VerifiedChains[0][0])
}

func (c *Credentials) baseTLS() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{c.cert.Raw}, PrivateKey: c.key, Leaf: c.cert}},
	}
}

func (c *Credentials) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.authority)
	return pool
}
