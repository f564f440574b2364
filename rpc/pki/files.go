package pki

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	authorityCertFile = "ca.crt"
	authorityKeyFile  = "ca.key"
	certFile          = "cert.pem"
	keyFile           = "key.pem"
	// nextKeyFile holds the key of an authority that is trusted, and does not sign yet.
	nextKeyFile = "ca-next.key"

	certificateBlock = "CERTIFICATE"
	keyBlock         = "PRIVATE KEY"

	secret fs.FileMode = 0o600
	public fs.FileMode = 0o644
)

type file struct {
	name string
	data []byte
	mode fs.FileMode
}

// writeFiles takes durable.WriteFile or durable.CreateFile. Each file is on the disk before the next is begun.
func writeFiles(dir string, files []file, publish func(string, func(*os.File) error) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make a folder for credentials: %w", err)
	}
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := publish(path, f.write); err != nil {
			return fmt.Errorf("write %s: %w", path, err)
		}
	}
	return nil
}

func (f file) write(draft *os.File) error {
	_, err := draft.Write(f.data)
	return errors.Join(err, draft.Chmod(f.mode))
}

func encodeCertificates(certs ...*x509.Certificate) (text []byte) {
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: cert.Raw})...)
	}
	return text
}

func encodeKey(key *ecdsa.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("encode a key: %w", err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der}), nil
}

// readBlocks returns the contents of a file's PEM blocks, one after another.
func readBlocks(path, kind string) (der []byte, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(data); block != nil && block.Type == kind; block, rest = pem.Decode(rest) {
		der = append(der, block.Bytes...)
	}
	if der == nil {
		return nil, fmt.Errorf("%s does not hold a PEM block of type %s", path, kind)
	}
	return der, nil
}

func readCertificates(path string) ([]*x509.Certificate, error) {
	der, err := readBlocks(path, certificateBlock)
	if err != nil {
		return nil, err
	}
	certs, err := x509.ParseCertificates(der)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return certs, nil
}

// readPair reads a file of certificates and a key, and finds the certificate of that key.
func readPair(dir, certName, keyName string) (all []*x509.Certificate, own *x509.Certificate, key *ecdsa.PrivateKey, err error) {
	certPath, keyPath := filepath.Join(dir, certName), filepath.Join(dir, keyName)
	if all, err = readCertificates(certPath); err != nil {
		return nil, nil, nil, err
	}
	der, err := readBlocks(keyPath, keyBlock)
	if err != nil {
		return nil, nil, nil, err
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("%s is damaged: %w", keyPath, err)
	}
	key, ok := parsed.(*ecdsa.PrivateKey)
	at := slices.IndexFunc(all, func(cert *x509.Certificate) bool { return ok && key.PublicKey.Equal(cert.PublicKey) })
	if at < 0 {
		return nil, nil, nil, fmt.Errorf("%s is not the ECDSA key of %s", keyPath, certPath)
	}
	return all, all[at], key, nil
}
