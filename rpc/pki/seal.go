package pki

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"errors"
)

// A Sealed message is signed by the holder of a certificate, so that anyone who trusts its authority can check it.
type Sealed struct {
	Message, Certificate, Signature []byte
}

// Holder is the subject of a certificate that has been verified.
type Holder struct {
	Identity
	Certificate *x509.Certificate
}

// Seal signs a message. The purpose keeps the signature from passing for any other that the key makes.
func (c *Credentials) Seal(purpose string, message []byte) (Sealed, error) {
	held := c.held.Load()
	signature, err := ecdsa.SignASN1(rand.Reader, held.key, sealDigest(purpose, message))
	return Sealed{Message: message, Certificate: held.cert.Raw, Signature: signature}, err
}

// SealerOf returns who has sealed a message for a purpose.
func (c *Credentials) SealerOf(purpose string, sealed Sealed) (Holder, error) {
	holder, err := c.HolderOf(sealed.Certificate)
	if err != nil {
		return Holder{}, err
	}
	if key, ok := holder.Certificate.PublicKey.(*ecdsa.PublicKey); !ok || !ecdsa.VerifyASN1(key, sealDigest(purpose, sealed.Message), sealed.Signature) {
		return Holder{}, errors.New("the signature does not match")
	}
	return holder, nil
}

// HolderOf checks that a certificate is in date and from an authority that is trusted now. It proves nothing of the key.
func (c *Credentials) HolderOf(der []byte) (Holder, error) {
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return Holder{}, err
	}
	if _, err := cert.Verify(x509.VerifyOptions{Roots: c.held.Load().pool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil {
		return Holder{}, err
	}
	id, err := IdentityOf(cert)
	return Holder{id, cert}, err
}

func sealDigest(purpose string, message []byte) []byte {
	digest := sha256.Sum256(append([]byte(purpose+"\x00"), message...))
	return digest[:]
}
