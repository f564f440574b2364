package hadoop

import (
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/scheduler"
	. "capstan/scheduler/schedulertest"
)

func TestAContainersTokenIsTheSameOnAnyLeaderAndHasOnlyKnownFields(t *testing.T) {
	c := New(t, Properties("root.queues=a", "root.a.capacity=100"))
	c.Manager("h1", Size(8, 8))
	c.RollKeys(freshKey)
	sub, logs := c.YarnApp("ana", "a"), &hadooppb.LogAggregationContext{IncludePattern: new("std.*")}
	known, err := proto.Marshal(logs)
	c.Must(err)
	sub.Yarn.LogContext = protowire.AppendVarint(protowire.AppendTag(known, 99, protowire.VarintType), 1)
	c.Start(sub)
	c.Schedule()
	sign := func(errand scheduler.Errand) *hadooppb.Token {
		l, err := newLaunch(c.Scheduler, errand.ID)
		c.Must(err)
		return l.container
	}
	first, identifier := sign(c.TakeErrands()[0]), &hadooppb.ContainerTokenIdentifier{}
	c.Advance(c.Now() + 5000)
	c.Failover()
	c.Must(proto.Unmarshal(first.GetIdentifier(), identifier))
	if again := sign(c.TakeErrands()[0]); !proto.Equal(first, again) || !proto.Equal(identifier.GetLogAggregationContext(), logs) || identifier.GetExpiryTimeStamp() != Epoch+600_000 {
		t.Errorf("the token for %v became %v", identifier, again)
	}
}
