// Package token signs Hadoop's tokens, and reads and writes the credentials that carry them to a container.
//
// It keeps no keys and judges no identifier: both are its caller's.
package token

import (
	"crypto/hmac"
	"crypto/sha1"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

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

// Sign returns a token for an identifier, which it leaves unchanged.
func Sign(kind string, identifier proto.Message, key []byte, service string) (*hadooppb.Token, error) {
	if len(key) == 0 {
		return nil, fmt.Errorf("signing a %s: the master key is empty", kind)
	}
	encoded, err := canonical(identifier)
	if err != nil {
		return nil, fmt.Errorf("signing a %s: %w", kind, err)
	}
	return &hadooppb.Token{Identifier: encoded, Password: Password(encoded, key), Kind: &kind, Service: &service}, nil
}

// Password returns the password of the token with this encoded identifier.
func Password(identifier, key []byte) []byte {
	mac := hmac.New(sha1.New, key)
	mac.Write(identifier)
	return mac.Sum(nil)
}

// canonical returns the bytes that Java gets by parsing and serializing them, since those are what a
// NodeManager checks. Both languages write known fields in the order of their numbers, but Java moves
// unknown fields and enum values, which can come in with a part of a client's request.
func canonical(identifier proto.Message) ([]byte, error) {
	identifier = proto.Clone(identifier)
	if err := keepKnown(identifier.ProtoReflect()); err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(identifier)
}

// keepKnown drops unknown fields, and refuses unknown enum values.
func keepKnown(message protoreflect.Message) (err error) {
	message.SetUnknown(nil)
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if !field.IsList() {
			err = keepKnownIn(field, value)
			return err == nil
		}
		for i := 0; i < value.List().Len() && err == nil; i++ {
			err = keepKnownIn(field, value.List().Get(i))
		}
		return err == nil
	})
	return err
}

func keepKnownIn(field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	switch {
	case field.Message() != nil:
		return keepKnown(value.Message())
	case field.Enum() != nil && field.Enum().Values().ByNumber(value.Enum()) == nil:
		return fmt.Errorf("%d is no value of %s", value.Enum(), field.Name())
	}
	return nil
}
