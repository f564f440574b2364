//go:build hadoop

package wire

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// facts maps each message, field, enum and enum value to all that the wire depends on. Names are
// without their package and Hadoop's suffix, and a field's is without case and underscores.
//
// They are read from plain descriptors, since Hadoop's break a rule of protobuf that Go enforces:
// two of its enums have a value NORMAL in one package.
type facts map[string]string

func factsOf(files []*descriptorpb.FileDescriptorProto) facts {
	f := facts{}
	for _, file := range files {
		f.addTypes("", file.MessageType, file.EnumType)
	}
	return f
}

func (f facts) addTypes(scope string, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) {
	for _, enum := range enums {
		name := scope + plainName(enum.GetName())
		// A field without a default gets the first value.
		f[name] = fmt.Sprintf("enum of %d values, the first %s", len(enum.Value), enum.Value[0].GetName())
		for _, value := range enum.Value {
			f[name+"."+value.GetName()] = fmt.Sprint(value.GetNumber())
		}
	}
	for _, message := range messages {
		name := scope + plainName(message.GetName())
		f[name] = "message"
		for _, field := range message.Field {
			f[fieldName(name, field)] = fmt.Sprintf("number %d, %v %s, repeated %t, packed %t, default %q", field.GetNumber(), field.GetType(), plainName(field.GetTypeName()),
				field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED, field.GetOptions().GetPacked(), field.GetDefaultValue())
			if field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REQUIRED {
				f[fieldName(name, field)+requiredMark] = name
			}
		}
		f.addTypes(name+".", message.NestedType, message.EnumType)
	}
}

// requiredMark ends the key of a fact whose value is the message that requires the field.
const requiredMark = " is required"

func plainName(name string) string {
	return strings.TrimSuffix(name[strings.LastIndex(name, ".")+1:], "Proto")
}

func fieldName(message string, field *descriptorpb.FieldDescriptorProto) string {
	return message + "." + strings.ToLower(strings.ReplaceAll(field.GetName(), "_", ""))
}

func disagreements(ours, hadoops facts) (found []string) {
	for name, fact := range ours {
		if strings.HasSuffix(name, requiredMark) {
			found = append(found, name+", and none of ours may be")
		} else if hadoops[name] != fact {
			found = append(found, fmt.Sprintf("%s: ours is (%s), and Hadoop's (%s)", name, fact, hadoops[name]))
		}
	}
	for name, message := range hadoops {
		if field, required := strings.CutSuffix(name, requiredMark); required && ours[message] != "" && ours[field] == "" {
			found = append(found, name+" by Java, and we lack it")
		}
	}
	return found
}

func ourFiles() (files []*descriptorpb.FileDescriptorProto) {
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		if strings.HasPrefix(file.Path(), "hadooppb/") {
			files = append(files, protodesc.ToFileDescriptorProto(file))
		}
		return true
	})
	return files
}

func hadoopsFacts(t *testing.T) facts {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(must(hex.DecodeString(ask(t, "descriptors"))), &set); err != nil {
		t.Fatal(err)
	}
	return factsOf(set.File)
}

func TestOurMessagesAreHadoops(t *testing.T) {
	ours := factsOf(ourFiles())
	for _, disagreement := range disagreements(ours, hadoopsFacts(t)) {
		t.Error(disagreement)
	}
	t.Logf("compared %d messages, fields, enums and values", len(ours))
}

func TestAChangedMessageIsNoticed(t *testing.T) {
	hadoops := hadoopsFacts(t)
	type message = *descriptorpb.DescriptorProto
	// The fields of RpcRequestHeader are rpc_kind, rpc_op, call_id, client_id and retry_count.
	for name, change := range map[string]func(message){
		"number":              func(m message) { m.Field[0].Number = new(int32(99)) },
		"type":                func(m message) { m.Field[2].Type = descriptorpb.FieldDescriptorProto_TYPE_INT32.Enum() },
		"type's name":         func(m message) { m.Field[0].TypeName = m.Field[1].TypeName },
		"repeated":            func(m message) { m.Field[2].Label = descriptorpb.FieldDescriptorProto_LABEL_REPEATED.Enum() },
		"required":            func(m message) { m.Field[2].Label = descriptorpb.FieldDescriptorProto_LABEL_REQUIRED.Enum() },
		"packed":              func(m message) { m.Field[2].Options = &descriptorpb.FieldOptions{Packed: new(true)} },
		"default":             func(m message) { m.Field[4].DefaultValue = nil },
		"field's name":        func(m message) { m.Field[0].Name = new("other") },
		"lost required field": func(m message) { m.Field = m.Field[:2] },
		"message's name":      func(m message) { m.Name = new("Other") },
		"enum value":          func(m message) { m.EnumType[0].Value[1].Number = new(int32(99)) },
		"lost enum value":     func(m message) { m.EnumType[0].Value = m.EnumType[0].Value[:2] },
	} {
		files := ourFiles()
		for _, file := range files {
			for _, m := range file.MessageType {
				if m.GetName() == "RpcRequestHeader" {
					change(m)
				}
			}
		}
		if len(disagreements(factsOf(files), hadoops)) == 0 {
			t.Errorf("this change went unnoticed: %s", name)
		}
	}
}
