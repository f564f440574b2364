package fsm

import (
	"fmt"
	"strings"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/packing"
)

const hidden = "(hidden)"

// Describe returns a line for each part of an entry, without what may be secret.
func Describe(entry *raft.Log) (lines []string, err error) {
	batch, err := decode(entry, Format)
	if err != nil {
		return nil, err
	}
	err = protorange.Range(batch.ProtoReflect(), func(path protopath.Values) error {
		if message, isMessage := path.Index(-1).Value.Interface().(protoreflect.Message); isMessage {
			switch secret := message.Interface().(type) {
			case *modelpb.Command:
				hide(secret)
			case *logpb.GossipKeys:
				secret.Current, secret.Previous = []byte(hidden), nil
			case *logpb.TokenKey:
				secret.Secret = []byte(hidden)
			case *logpb.YarnApp:
				secret.Launch = []byte(hidden)
			}
		}
		return nil
	})
	for record := range packing.Unpacked(batch.GetRecords()) {
		lines = append(lines, prototext.MarshalOptions{}.Format(record))
	}
	for _, receipt := range batch.GetReceipts() {
		lines = append(lines, fmt.Sprintf("receipt:{user:%q}", receipt.GetUser()))
	}
	if batch.GetCheckpoint() {
		lines = append(lines, "checkpoint")
	}
	return lines, err
}

func hide(command *modelpb.Command) {
	if len(command.GetArgv()) > 1 {
		command.Argv = []string{command.GetArgv()[0], hidden}
	}
	for i, variable := range command.GetEnv() {
		name, _, _ := strings.Cut(variable, "=")
		command.Env[i] = name + "=" + hidden
	}
}
