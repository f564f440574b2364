package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"capstan/rpc/durable"
)

// DefaultValidity is how long a certificate lasts unless its issuer says otherwise.
const DefaultValidity = 2 * year

const (
	year              = 365 * 24 * time.Hour
	authorityValidity = 20 * year
	// clockSkew backdates certificates, so that a host whose clock is behind accepts a new one.
	clockSkew = time.Hour
)

// ErrExists marks a folder whose certificate authority would be overwritten.
var ErrExists = errors.New("a certificate authority already exists")

// Authority is a cluster's certificate authority.
type Authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	// trusted holds cert, and during a rotation another. The older comes first.
	trusted []*x509.Certificate
}

// NewAuthority makes an authority in memory.
func NewAuthority() (*Authority, error) {
	now := time.Now()
	cert, key, err := newCertificate(&x509.Certificate{
		// The random part lets TLS tell "another cluster" from "bad signature".
		Subject:               pkix.Name{CommonName: "Capstan CA " + rand.Text()[:10]},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(authorityValidity),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{cert, key, []*x509.Certificate{cert}}, nil
}

// Save writes ca.crt and ca.key into dir. It fails with ErrExists rather than replace either.
func (a *Authority) Save(dir string) error {
	keyPEM, err := encodeKey(a.key)
	if err != nil {
		return err
	}
	files := []file{
		{authorityKeyFile, keyPEM, secret},
		{authorityCertFile, encodeCertificates(a.trusted...), public},
	}
	for _, f := range files {
		if _, err := os.Lstat(filepath.Join(dir, f.name)); err == nil {
			return fmt.Errorf("%w: found %s; use it, or choose another folder", ErrExists, filepath.Join(dir, f.name))
		}
	}
	err = writeFiles(dir, files, durable.CreateFile)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %w", ErrExists, err)
	}
	return err
}

// LoadAuthority reads what Save wrote. A missing file gives an error that wraps fs.ErrNotExist.
func LoadAuthority(dir string) (*Authority, error) {
	trusted, cert, key, err := readPair(dir, authorityCertFile, authorityKeyFile)
	if err == nil && !cert.IsCA {
		err = fmt.Errorf("%s is not the certificate of an authority", filepath.Join(dir, authorityCertFile))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name the folder of the cluster's certificate authority, or make one with `capstan pki`", err)
	}
	return &Authority{cert, key, trusted}, nil
}

// Issue makes credentials for an identity. A validity of 0 means DefaultValidity,
// and none outlasts the authority. Hosts are further names and addresses of a
// server, which browsers and other tools need; they are ignored for other roles.
func (a *Authority) Issue(id Identity, hosts []string, validity time.Duration) (*Credentials, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	if validity < 0 {
		return nil, fmt.Errorf("a validity of %s is in the past; give a positive one", validity)
	}
	if validity == 0 {
		validity = DefaultValidity
	}
	now := time.Now()
	if now.After(a.cert.NotAfter) {
		return nil, fmt.Errorf("the certificate authority expired on %s; make a new one with `capstan pki`", date(a.cert.NotAfter))
	}
	template := &x509.Certificate{
		Subject:               id.subject(),
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(min(validity, a.cert.NotAfter.Sub(now))),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	if id.Role == Server {
		if err := allowServing(template, hosts); err != nil {
			return nil, err
		}
	}
	cert, key, err := newCertificate(template, a)
	if err != nil {
		return nil, err
	}
	id.Groups = slices.Clone(id.Groups)
	return newCredentials(id, &material{trusted: a.trusted, cert: cert, key: key}), nil
}

var hostPattern = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)

func allowServing(template *x509.Certificate, hosts []string) error {
	template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	for _, host := range append([]string{ServerName, "localhost", "127.0.0.1", "::1"}, hosts...) {
		ip := net.ParseIP(host)
		switch {
		case ip != nil:
			template.IPAddresses = append(template.IPAddresses, ip)
		case len(host) <= maxNameBytes && hostPattern.MatchString(host):
			template.DNSNames = append(template.DNSNames, host)
		default:
			return fmt.Errorf("host %.60q is neither a DNS name nor an IP address; give it without scheme or port", host)
		}
	}
	return nil
}

// newCertificate makes a key and certifies it. Without an issuer it signs itself.
func newCertificate(template *x509.Certificate, issuer *Authority) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("make a key: %w", err)
	}
	if issuer == nil {
		issuer = &Authority{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, nil, fmt.Errorf("sign a certificate: %w", err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, nil, fmt.Errorf("read back a certificate: %w", err)
	}
	return cert, key, nil
}

// NewGossipKey returns a random AES-256 key.
func NewGossipKey() []byte {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // Documented never to fail.
	return key
}
