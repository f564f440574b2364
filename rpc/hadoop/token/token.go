// Package token signs Hadoop's tokens, and reads and writes the credentials that carry them to a container.
//
// It keeps no keys and judges no identifier: both are its caller's.
package token

import (
	"crypto/hmac"
	"crypto/sha1"
	"hash"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

// The kinds of token that a ResourceManager issues.
const (
	// ContainerKind lets a master start one container.
	ContainerKind = "ContainerToken"
	// NodeKind lets a master log in at one NodeManager.
	NodeKind = "NMToken"
	// MasterKind lets a master log in at the ResourceManager.
	MasterKind = "YARN_AM_RM_TOKEN"
)

// Signer signs tokens of one kind with one key. It is not safe for concurrent use.
type Signer struct {
	kind *string
	mac  hash.Hash
}

// NewSigner is worth keeping for many tokens.
func NewSigner(kind string, key []byte) Signer { return Signer{&kind, hmac.New(sha1.New, key)} }

// Sign returns a token for an identifier, which must have no unknown field or enum value. A NodeManager checks the bytes that
// it gets by parsing and serializing it. Both languages write known fields in the order of their numbers, but Java moves the others.
func (s Signer) Sign(identifier proto.Message, service string) (*hadooppb.Token, error) {
	encoded, err := proto.Marshal(identifier)
	return &hadooppb.Token{Identifier: encoded, Password: s.password(encoded), Kind: s.kind, Service: &service}, err
}

func (s Signer) password(identifier []byte) []byte {
	s.mac.Reset()
	s.mac.Write(identifier)
	return s.mac.Sum(nil)
}

// Password returns the password of the token with this encoded identifier.
func Password(identifier, key []byte) []byte { return NewSigner("", key).password(identifier) }
