package token

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

// Credentials are the magic, a byte that names the format, and then tokens and secrets by alias.
const (
	magic          = "HDTS"
	writableFormat = 0
	protobufFormat = 1
)

// maxEntries bounds the tokens and the secrets, since a decoded one takes far more memory than an encoded one.
const maxEntries = 10_000

var errTooMany = fmt.Errorf("they have more than %d tokens or secrets, which is the limit", maxEntries)

// NewCredentials returns the credentials of a launch context, with the same bytes for the same entries.
func NewCredentials(tokens map[string]*hadooppb.Token, secrets map[string][]byte) []byte {
	credentials := &hadooppb.Credentials{}
	for _, alias := range slices.Sorted(maps.Keys(tokens)) {
		credentials.Tokens = append(credentials.Tokens, &hadooppb.CredentialsKV{Alias: &alias, Token: tokens[alias]})
	}
	for _, alias := range slices.Sorted(maps.Keys(secrets)) {
		credentials.Secrets = append(credentials.Secrets, &hadooppb.CredentialsKV{Alias: &alias, Secret: secrets[alias]})
	}
	return encodeCredentials(credentials)
}

// AddToCredentials puts a token under the empty alias, where a master expects its own and later replaces it.
// The blob may be empty, or in either format. The result is in the older one, which every Hadoop reads.
func AddToCredentials(blob []byte, t *hadooppb.Token) ([]byte, error) {
	credentials, err := DecodeCredentials(blob)
	if err != nil {
		return nil, err
	}
	credentials.Tokens = slices.DeleteFunc(credentials.Tokens, func(entry *hadooppb.CredentialsKV) bool { return entry.GetAlias() == "" })
	if len(credentials.Tokens) == maxEntries {
		return nil, fmt.Errorf("the credentials have %d tokens, which is the limit, and no room for the master's", maxEntries)
	}
	credentials.Tokens = append(credentials.Tokens, &hadooppb.CredentialsKV{Token: t})
	return encodeCredentials(credentials), nil
}

// DecodeCredentials reads either format, or nothing. The result may share the blob's bytes.
func DecodeCredentials(blob []byte) (credentials *hadooppb.Credentials, err error) {
	switch rest, hasMagic := bytes.CutPrefix(blob, []byte(magic)); {
	case len(blob) == 0:
		return &hadooppb.Credentials{}, nil
	case !hasMagic || len(rest) == 0:
		err = errors.New("they do not start with " + magic + " and a format")
	case rest[0] == writableFormat:
		credentials, err = decodeWritable(rest[1:])
	case rest[0] == protobufFormat:
		credentials, err = decodeProtobuf(rest[1:])
	default:
		err = fmt.Errorf("their format %d is unknown", rest[0])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the credentials: %w; write them with Credentials.writeTokenStorageToStream", err)
	}
	return credentials, nil
}

func encodeCredentials(credentials *hadooppb.Credentials) []byte {
	blob := appendCount(append([]byte(magic), writableFormat), len(credentials.Tokens))
	for _, entry := range credentials.Tokens {
		blob = appendToken(appendField(blob, entry.GetAlias()), entry.Token)
	}
	blob = appendCount(blob, len(credentials.Secrets))
	for _, entry := range credentials.Secrets {
		blob = appendField(appendField(blob, entry.GetAlias()), entry.Secret)
	}
	return blob
}

func decodeWritable(data []byte) (*hadooppb.Credentials, error) {
	r, credentials := &reader{rest: data}, &hadooppb.Credentials{}
	for range r.entries() {
		credentials.Tokens = append(credentials.Tokens, &hadooppb.CredentialsKV{Alias: r.text(), Token: r.token()})
	}
	for range r.entries() {
		credentials.Secrets = append(credentials.Secrets, &hadooppb.CredentialsKV{Alias: r.text(), Secret: r.field()})
	}
	return credentials, r.err
}

func decodeProtobuf(data []byte) (*hadooppb.Credentials, error) {
	message, size := protowire.ConsumeBytes(data)
	if size < 0 {
		return nil, protowire.ParseError(size)
	}
	// Merging a field at a time stops at the limit.
	credentials := &hadooppb.Credentials{}
	for len(message) > 0 {
		if _, _, size = protowire.ConsumeField(message); size < 0 {
			return nil, protowire.ParseError(size)
		}
		if err := (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(message[:size], credentials); err != nil {
			return nil, err
		}
		if max(len(credentials.Tokens), len(credentials.Secrets)) > maxEntries {
			return nil, errTooMany
		}
		message = message[size:]
	}
	return credentials, nil
}

// Java's decoder takes either alphabet of base64, with or without padding and line breaks.
var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

// DecodeBase64 reads bytes as the REST API carries them.
func DecodeBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(text))
}

// DecodeURLString reads a token as the REST API carries it.
func DecodeURLString(text string) (*hadooppb.Token, error) {
	data, err := DecodeBase64(text)
	r := &reader{rest: data, err: err}
	t := r.token()
	if r.err != nil {
		return nil, fmt.Errorf("cannot read the token: %w; write it with Token.encodeToUrlString", r.err)
	}
	return t, nil
}
