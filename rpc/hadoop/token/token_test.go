package token

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func named(name string) *hadooppb.Token {
	return &hadooppb.Token{Identifier: []byte(name), Password: bytes.Repeat([]byte{0xfb}, 200), Kind: new("kind"), Service: new("host:1")}
}

func inProtobuf(credentials *hadooppb.Credentials) []byte {
	return protowire.AppendBytes([]byte(magic+"\x01"), must(proto.Marshal(credentials)))
}

func TestASignerCanBeUsedAgain(t *testing.T) {
	signer := NewSigner(ContainerKind, []byte("key"))
	for _, host := range []string{"first", "second"} {
		identifier := &hadooppb.ContainerTokenIdentifier{NmHostAddr: &host}
		if signed := must(signer.Sign(identifier, host)); !bytes.Equal(signed.Identifier, must(proto.Marshal(identifier))) || !bytes.Equal(signed.Password, Password(signed.Identifier, []byte("key"))) {
			t.Errorf("got %v", signed)
		}
	}
}

func TestAddingReplacesOnlyTheEmptyAlias(t *testing.T) {
	before := NewCredentials(map[string]*hadooppb.Token{"": named("old"), "hdfs": named("kept")}, map[string][]byte{"": []byte("secret")})
	want := &hadooppb.Credentials{
		Tokens:  []*hadooppb.CredentialsKV{{Alias: new("hdfs"), Token: named("kept")}, {Alias: new(""), Token: named("new")}},
		Secrets: []*hadooppb.CredentialsKV{{Alias: new(""), Secret: []byte("secret")}},
	}
	for _, blob := range [][]byte{before, inProtobuf(must(DecodeCredentials(before)))} {
		if got := must(DecodeCredentials(must(AddToCredentials(blob, named("new"))))); !proto.Equal(got, want) {
			t.Errorf("the format %d gave %v", blob[len(magic)], got)
		}
		for size := 1; size < len(blob); size++ {
			if _, err := AddToCredentials(blob[:size], named("new")); err == nil {
				t.Errorf("the first %d bytes of the format %d were accepted", size, blob[len(magic)])
			}
		}
	}
	if got := must(AddToCredentials(nil, named("new"))); !bytes.Equal(got, NewCredentials(map[string]*hadooppb.Token{"": named("new")}, nil)) {
		t.Errorf("no credentials gave %q", got)
	}
}

func TestBadCredentialsAreRefused(t *testing.T) {
	for blob, words := range map[string]string{"HDFS\x00": "do not start", "HDTS\x02": "format 2", "HDTS\x00\xff": "negative", "HDTS\x00\x87\x01": "negative"} {
		if _, err := DecodeCredentials([]byte(blob)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gave %v", blob, err)
		}
	}
	many := &hadooppb.Credentials{Secrets: make([]*hadooppb.CredentialsKV, maxEntries+1)}
	for _, blob := range [][]byte{inProtobuf(many), appendCount([]byte(magic+"\x00"), math.MaxInt32)} {
		if _, err := DecodeCredentials(blob); !errors.Is(err, errTooMany) {
			t.Errorf("the format %d gave %v", blob[len(magic)], err)
		}
	}
}

func TestAURLStringMayUseEitherAlphabet(t *testing.T) {
	data := appendToken(nil, named("id"))
	for _, encoding := range []*base64.Encoding{base64.RawURLEncoding, base64.StdEncoding} {
		if got, err := DecodeURLString(encoding.EncodeToString(data)); err != nil || !proto.Equal(got, named("id")) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	for _, bad := range []string{"", "!", base64.RawURLEncoding.EncodeToString(data[:50])} {
		if got, err := DecodeURLString(bad); err == nil {
			t.Errorf("%q gave %v", bad, got)
		}
	}
}

// FuzzAddToCredentials checks that whatever is accepted keeps its entries and gains the one token.
func FuzzAddToCredentials(f *testing.F) {
	seed := NewCredentials(map[string]*hadooppb.Token{"": named("old"), "hdfs": named("kept")}, map[string][]byte{"s": []byte("secret")})
	f.Add(seed)
	f.Add(inProtobuf(must(DecodeCredentials(seed))))
	f.Fuzz(func(t *testing.T, blob []byte) {
		added, err := AddToCredentials(blob, named("new"))
		if err != nil {
			return
		}
		before, after := must(DecodeCredentials(blob)), must(DecodeCredentials(added))
		want := &hadooppb.Credentials{Secrets: before.Secrets}
		for _, entry := range before.Tokens {
			if entry.GetAlias() != "" {
				want.Tokens = append(want.Tokens, entry)
			}
		}
		want.Tokens = append(want.Tokens, &hadooppb.CredentialsKV{Token: named("new")})
		if !bytes.Equal(encodeCredentials(after), encodeCredentials(want)) {
			t.Fatalf("%v became %v", before, after)
		}
	})
}
