package pki

import (
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"capstan/rpc/durable"
)

// Credentials are what one identity needs to talk to a cluster. They are safe for concurrent use.
type Credentials struct {
	Identity Identity
	// dir is the folder that they were loaded from, if any.
	dir  string
	held atomic.Pointer[material]
}

// material is what a renewal replaces.
type material struct {
	trusted []*x509.Certificate
	cert    *x509.Certificate
	key     *ecdsa.PrivateKey
}

func newCredentials(id Identity, m *material) *Credentials {
	c := &Credentials{Identity: id}
	c.held.Store(m)
	return c
}

// Expiry returns when the certificate stops being valid.
func (c *Credentials) Expiry() time.Time { return c.held.Load().cert.NotAfter }

// Issuance tells the present certificate from the holder's others.
func (c *Credentials) Issuance() Issuance { return IssuanceOf(c.held.Load().cert) }

// Issuance tells one certificate from the others of its holder.
type Issuance struct {
	// At is in Unix milliseconds, but certificates count whole seconds.
	At     int64
	Serial string
}

// IssuanceOf reads a certificate that an Authority has issued.
func IssuanceOf(cert *x509.Certificate) Issuance {
	return Issuance{At: cert.NotBefore.Add(clockSkew).UnixMilli(), Serial: cert.SerialNumber.Text(16)}
}

// Save writes ca.crt, cert.pem and key.pem into dir. It replaces earlier
// credentials, which is how they are renewed, but refuses an authority's folder.
func (c *Credentials) Save(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, authorityKeyFile)); err == nil {
		return fmt.Errorf("%w in %s; give %s a folder of its own", ErrExists, dir, c.Identity.Name)
	}
	held := c.held.Load()
	keyPEM, err := encodeKey(held.key)
	if err != nil {
		return err
	}
	return writeFiles(dir, []file{
		{authorityCertFile, encodeCertificates(held.trusted...), public},
		{keyFile, keyPEM, secret},
		{certFile, encodeCertificates(held.cert), public},
	}, durable.WriteFile)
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
	trusted, err := readCertificates(authorityPath)
	if err != nil {
		return nil, err
	}
	_, cert, key, err := readPair(dir, certFile, keyFile)
	if err != nil {
		return nil, err
	}
	signer := slices.IndexFunc(trusted, func(authority *x509.Certificate) bool { return cert.CheckSignatureFrom(authority) == nil })
	if signer < 0 {
		return nil, fmt.Errorf("%s is not signed by the authority in %s", certPath, authorityPath)
	}
	if err := checkDates(authorityPath, trusted[signer], now); err != nil {
		return nil, err
	}
	if err := checkDates(certPath, cert, now); err != nil {
		return nil, err
	}
	id, err := IdentityOf(cert)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", certPath, err)
	}
	c := newCredentials(id, &material{trusted: trusted, cert: cert, key: key})
	c.dir = dir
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
