package rpc

import (
	"fmt"
	"regexp"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

func TestEveryWriteOfAPersonIsAudited(t *testing.T) {
	// These change nothing, or are the work of nodes, masters and replicas.
	unaudited := map[protoreflect.Name]bool{"Gateway": true, "Peers": true, "Nodes": true, "Masters": true, "Status": true, "History": true, "Verify": true}
	reading := regexp.MustCompile(`^(Get|List|Read|Search|Inspect|Explain|Diff|Watch)`)
	audited := 0
	protoregistry.GlobalFiles.RangeFilesByPackage("capstan.v1", func(file protoreflect.FileDescriptor) bool {
		for s := range file.Services().Len() {
			service := file.Services().Get(s)
			for m := range service.Methods().Len() {
				method := service.Methods().Get(m)
				request, _ := protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())
				want := !unaudited[service.Name()] && !unaudited[method.Name()] && !reading.MatchString(string(method.Name()))
				if _, got := actionOf(fmt.Sprintf("/%s/%s", service.FullName(), method.Name()), request.New().Interface()); got != want {
					t.Errorf("%s: audited is %t", method.FullName(), got)
				} else if got {
					audited++
				}
			}
		}
		return true
	})
	if audited == 0 {
		t.Error("found no method")
	}
}
