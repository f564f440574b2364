package hadoop

import (
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/scheduler"
	. "capstan/scheduler/schedulertest"
)

func TestAContainersTokenIsTheSameOnAnyLeaderAndHasOnlyKnownFields(t *testing.T) {
	c := New(t, Properties("root.queues=a", "root.a.capacity=100"))
	c.Manager("h1", Size(8, 8))
	c.RollKeys(FreshKey)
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

func TestAfterALongOutageATokenLastsAsLongAsItsContainer(t *testing.T) {
	for _, outage := range []time.Duration{599 * time.Second, 14 * time.Minute} {
		c := New(t, Properties("root.queues=a", "root.a.capacity=100"))
		c.Manager("h1", Size(8, 8))
		c.RollKeys(FreshKey)
		c.Start(c.YarnApp("ana", "a"))
		c.Schedule()
		c.Advance(c.Now() + outage.Milliseconds())
		c.Failover()
		l, err := newLaunch(c.Scheduler, c.TakeErrands()[0].ID)
		c.Must(err)
		identifier := &hadooppb.ContainerTokenIdentifier{}
		c.Must(proto.Unmarshal(l.container.GetIdentifier(), identifier))
		if left := identifier.GetExpiryTimeStamp() - c.Now(); left != 600_000 {
			t.Errorf("after an outage of %v the token has %d ms left", outage, left)
		}
	}
}
