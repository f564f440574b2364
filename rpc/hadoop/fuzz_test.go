package hadoop

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/ids"
	"capstan/scheduler/packing"
	. "capstan/scheduler/schedulertest"
	"capstan/scheduler/state"
)

// soleLeader has no followers to wait for.
type soleLeader struct {
	rpc.Leader
	*Cluster
}

func (l soleLeader) View(_ context.Context, work rpc.Work) error { return work(l.Scheduler) }

func (l soleLeader) Update(_ context.Context, work rpc.Work) error {
	defer l.Settle()
	return work(l.Scheduler)
}

func (l soleLeader) Beat(ctx context.Context, work rpc.Work) error { return l.Update(ctx, work) }

// requestNames has the methods whose request is not named after them.
var requestNames = map[string]string{
	"forceKillApplication": "KillApplication", "signalToContainer": "SignalContainer", "getQueueUserAcls": "GetQueueUserAclsInfo", "getNodeToLabels": "GetNodesToLabels",
	"getResourceTypeInfo": "GetAllResourceTypeInfo", "getResourceProfiles": "GetAllResourceProfiles",
}

// meddler fills requests with values that are mostly plausible, so that they get past the first check.
type meddler struct {
	*rand.Rand
	state *state.State
}

func oneOf[T any](m meddler, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m meddler) app() ids.App {
	return ids.App{Stamp: m.state.Founded, Number: oneOf(m, m.state.LastApp, m.state.LastApp, m.Uint32N(m.state.LastApp+2))}
}

func (m meddler) attempt() *hadooppb.ApplicationAttemptId {
	return view.AttemptID(m.app(), oneOf[uint32](m, 1, 1, 1, 2, 0))
}

func (m meddler) plausible(message proto.Message) proto.Message {
	switch message.(type) {
	case *hadooppb.ApplicationId:
		return view.AppID(m.app())
	case *hadooppb.ContainerId:
		return &hadooppb.ContainerId{AppAttemptId: m.attempt(), Id: new(m.Int64N(4))}
	case *hadooppb.NodeId:
		return &hadooppb.NodeId{Host: new(oneOf(m, "h1", "h2", "agent")), Port: new(int32(1))}
	case *hadooppb.Resource:
		return &hadooppb.Resource{Memory: new(oneOf[int64](m, 1024, 1024, 8192)), VirtualCores: new(oneOf[int32](m, 1, 4))}
	case *hadooppb.NodeHealthStatus:
		return &hadooppb.NodeHealthStatus{IsNodeHealthy: new(true)}
	case *hadooppb.ResourceRequest:
		return &hadooppb.ResourceRequest{ResourceName: new("*"), NumContainers: new(int32(2)), Capability: m.plausible(&hadooppb.Resource{}).(*hadooppb.Resource)}
	case *hadooppb.ApplicationSubmissionContext:
		return &hadooppb.ApplicationSubmissionContext{
			ApplicationId: view.AppID(m.app()), Resource: m.plausible(&hadooppb.Resource{}).(*hadooppb.Resource), AmContainerSpec: &hadooppb.ContainerLaunchContext{},
		}
	}
	return nil
}

func (m meddler) fill(message protoreflect.Message, depth int) {
	odds := 3
	if usual := m.plausible(message.Interface()); usual != nil {
		proto.Merge(message.Interface(), usual)
		odds = 12
	}
	for i := range message.Descriptor().Fields().Len() {
		field := message.Descriptor().Fields().Get(i)
		essential := odds == 3 && field.Message() != nil && !field.IsList() && m.IntN(10) > 0
		if depth > 5 || !essential && m.IntN(odds) > 0 {
			continue
		}
		if !field.IsList() {
			message.Set(field, m.value(field, message.NewField(field), depth))
			continue
		}
		for list, n := message.Mutable(field).List(), m.IntN(4); n > 0; n-- {
			list.Append(m.value(field, list.NewElement(), depth))
		}
	}
}

func (m meddler) value(field protoreflect.FieldDescriptor, empty protoreflect.Value, depth int) protoreflect.Value {
	number := oneOf[int64](m, 0, 0, 1, 1, 2, 3, 1024, -1, -104, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64)
	text := oneOf(m, "", "*", "default", "root", "h1", "agent:1", "/r", "x", "root.new.\x00", "\xff", strings.Repeat("é", 300), view.FormatTime(Epoch+99_000))
	switch field.Kind() {
	case protoreflect.MessageKind:
		m.fill(empty.Message(), depth+1)
		return empty
	case protoreflect.StringKind:
		return protoreflect.ValueOf(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(text))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(number > 0)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(m.IntN(6)))
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(oneOf(m, float32(number), float32(math.NaN())))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(number)
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOf(uint32(number))
	default:
		return protoreflect.ValueOf(int32(number))
	}
}

func (m meddler) call(t *testing.T) *apipb.GatewayCall {
	protocol := oneOf(m, ClientProtocol, ClientProtocol, MasterProtocol, TrackerProtocol)
	method := oneOf(m, slices.Sorted(maps.Keys(protocols[protocol]))...)
	if protocol == ClientProtocol && m.IntN(2) == 0 {
		method = oneOf(m, "getNewApplication", "submitApplication", "submitApplication")
	} else if protocol == TrackerProtocol && m.IntN(2) == 0 {
		method = "nodeHeartbeat"
	}
	name := cmp.Or(requestNames[method], strings.ToUpper(method[:1])+method[1:]) + "Request"
	described, err := protoregistry.GlobalTypes.FindMessageByName(hadooppb.File_hadooppb_common_proto.Package().Append(protoreflect.Name(name)))
	if err != nil {
		t.Fatalf("the request of %s: %v", method, err)
	}
	request := described.New()
	m.fill(request, 0)
	if beat, ok := request.Interface().(*hadooppb.NodeHeartbeatRequest); ok && m.state.TokenKeys != nil {
		beat.LastKnownContainerTokenMasterKey, beat.LastKnownNmTokenMasterKey = masterKey(m.state.TokenKeys.GetContainer()[0]), masterKey(m.state.TokenKeys.GetNode()[0])
	}
	encoded, _ := proto.Marshal(request.Interface())
	identifier, _ := proto.Marshal(&hadooppb.AMRMTokenIdentifier{AppAttemptId: m.attempt()})
	return &apipb.GatewayCall{Protocol: protocol, Method: method, Request: encoded, User: oneOf(m, "ana", "ana", "a.b", ""), Token: identifier}
}

// Anyone who can reach these ports can send anything. None of it may panic the leader, give the log
// a record that it cannot hold or replay, or change a job or an agent.
func FuzzAnyRequest(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		c := New(t, Properties("root.queues=default,new", "root.default.capacity=1w", "root.new.capacity=1w", "root.new.auto-queue-creation-v2.enabled=true",
			"maximum-am-resource-percent=1", "capstan.node-labels.added=x=exclusive", "yarn.node-labels.configuration-type=distributed"))
		c.Node("agent:1", Size(8, 8), "")
		c.Job("ana", "default", 2, 1)
		c.Schedule()
		agentsSide := func() (items []*logpb.Item) {
			for item := range c.State().Items() {
				if item.GetNode().GetSpec().GetName() == "agent:1" || item.GetApp().GetSpec().GetJob() != nil {
					items = append(items, proto.CloneOf(item))
				}
			}
			return items
		}
		before, follower, m := agentsSide(), state.New(), meddler{rand.New(rand.NewPCG(seed, 0)), c.State()}
		for range 2000 {
			call := m.call(t)
			if _, err := Serve(t.Context(), soleLeader{Cluster: c}, call); err != nil {
				t.Fatalf("%s: %v", call.GetMethod(), err)
			}
			c.Schedule()
			entry, err := proto.Marshal(&logpb.Batch{Records: c.Drain().Records})
			batch := &logpb.Batch{}
			if err = errors.Join(err, proto.Unmarshal(entry, batch)); err != nil {
				t.Fatalf("%s: %v", call.GetMethod(), err)
			}
			for record := range packing.Unpacked(batch.GetRecords()) {
				c.Must(follower.Apply(record))
			}
		}
		c.CheckBooks()
		same := func(a, b *logpb.Item) bool { return proto.Equal(a, b) }
		if !slices.EqualFunc(before, agentsSide(), same) || !slices.EqualFunc(slices.Collect(follower.Items()), slices.Collect(c.State().Items()), same) {
			t.Error("a job or an agent has changed, or the follower has come to another state")
		}
	})
}
