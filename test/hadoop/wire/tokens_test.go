//go:build hadoop

package wire

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/token"
)

var (
	key     = []byte("8 bytes!")
	attempt = &hadooppb.ApplicationAttemptId{ApplicationId: &hadooppb.ApplicationId{Id: new(int32(7)), ClusterTimestamp: new(int64(1234))}, AttemptId: new(int32(1))}
)

// urlString has Hadoop encode a token.
func urlString(t *testing.T, held *hadooppb.Token) string {
	return ask(t, "token", must(token.AddToCredentials(nil, held)), "")
}

// fill sets every field at every depth.
func fill(message protoreflect.Message, number int64, text string) protoreflect.Message {
	value := func(field protoreflect.FieldDescriptor, blank protoreflect.Value) protoreflect.Value {
		switch blank.Interface().(type) {
		case protoreflect.Message:
			fill(blank.Message(), number, text)
		case int32:
			return protoreflect.ValueOf(int32(number))
		case int64:
			return protoreflect.ValueOf(number)
		case string:
			return protoreflect.ValueOf(text + strings.Repeat("x", field.Index()))
		}
		return blank
	}
	for i, fields := 0, message.Descriptor().Fields(); i < fields.Len(); i++ {
		if field := fields.Get(i); field.IsList() {
			list := message.Mutable(field).List()
			list.Append(value(field, list.NewElement()))
			list.Append(value(field, list.NewElement()))
		} else {
			message.Set(field, value(field, message.NewField(field)))
		}
	}
	return message
}

func TestHadoopSignsOurIdentifiersAsWeDo(t *testing.T) {
	for kind, blank := range map[string]proto.Message{
		token.ContainerKind: &hadooppb.ContainerTokenIdentifier{},
		token.NodeKind:      &hadooppb.NMTokenIdentifier{},
		token.MasterKind:    &hadooppb.AMRMTokenIdentifier{},
	} {
		for number, text := range map[int64]string{0: "", -1: "zoë", 1<<62 + 300: "not UTF-8 \xff"} {
			ours := must(token.NewSigner(kind, key).Sign(fill(blank.ProtoReflect().New(), number, text).Interface(), ""))
			if hadoops := must(token.DecodeURLString(ask(t, "resign", kind, ours.Identifier, key))); !proto.Equal(ours, hadoops) {
				t.Errorf("ours is\n%v\nand Hadoop's\n%v", ours, hadoops)
			}
		}
	}
}

func TestCredentialsSurviveHadoopInBothFormats(t *testing.T) {
	sized := func(size int) *hadooppb.Token {
		return &hadooppb.Token{Identifier: bytes.Repeat([]byte{0xfb}, size), Password: []byte{}, Kind: new("kïnd"), Service: new("host:1")}
	}
	// The sizes lie on both sides of where a length takes another byte.
	tokens := map[string]*hadooppb.Token{"": sized(1), "a": sized(127), "b": sized(128), "c": sized(255), "d": sized(256), "é": sized(65_536)}
	secrets := map[string][]byte{"shuffle": []byte("secret"), "empty": {}}
	submitted := token.NewCredentials(tokens, secrets)
	tokens[""] = sized(2)
	want := must(token.DecodeCredentials(token.NewCredentials(tokens, secrets)))

	rewritten := func(blob []byte, format string) []byte {
		return must(hex.DecodeString(ask(t, "credentials", blob, format)))
	}
	for _, format := range []string{"WRITABLE", "PROTOBUF"} {
		launched := must(token.AddToCredentials(rewritten(submitted, format), tokens[""]))
		got := must(token.DecodeCredentials(rewritten(launched, format)))
		for _, entries := range [][]*hadooppb.CredentialsKV{got.Tokens, got.Secrets} {
			slices.SortFunc(entries, func(a, b *hadooppb.CredentialsKV) int { return strings.Compare(a.GetAlias(), b.GetAlias()) })
		}
		if !proto.Equal(got, want) {
			t.Errorf("%s gave %.2000v", format, got)
		}
		for alias, want := range tokens {
			if got := must(token.DecodeURLString(ask(t, "token", launched, alias))); !proto.Equal(got, want) {
				t.Errorf("%s: under %q Hadoop finds %.200v", format, alias, got)
			}
		}
	}
}
