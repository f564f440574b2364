package rpc

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"capstan/proto/apipb"
)

func TestAViewIsSentWhenItHasNewsOrBeforeItsTimeRunsOut(t *testing.T) {
	told := &apipb.LeaderView{
		Name: "s1", Term: 2, Leader: "s2", Replicas: map[string]string{"s1": "h:1"}, GossipAddress: "h:2", Now: 1000, Cluster: 3, Epoch: 4, GossipKeys: [][]byte{{1}}, NextMs: 5000,
	}
	at := func(now int64) *apipb.LeaderView {
		view := proto.CloneOf(told)
		view.Now = now
		return view
	}
	if !isDue(told, nil) || isDue(at(5000), told) || !isDue(at(5001), told) {
		t.Error("it is not due at first, and then a beat before its time")
	}
	told.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		view, constant := at(1001), field.Name() == "name" || field.Name() == "gossip_address" || field.Name() == "now"
		if view.ProtoReflect().Clear(field); !constant && !isDue(view, told) {
			t.Errorf("a change of %s is no news", field.Name())
		}
		return true
	})
}
