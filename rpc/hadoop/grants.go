package hadoop

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// grants describes containers to one master. They are added under the scheduler's lock, and can be signed after it.
type grants struct {
	view view.View
	id   ids.App
	app  *logpb.AppAdded
	// attempt is the master's own.
	attempt               *hadooppb.ApplicationAttemptId
	founded               int64
	ofContainers, ofNodes signer
	added                 []grant
}

type grant struct {
	id   ids.Container
	node *logpb.NodeAdded
	*terms
	// Both are 0 for one that has ended, whose token has thus expired.
	allocated, expires int64
}

// terms are what the containers of one ask share.
type terms struct {
	ask      *logpb.AskSet
	size     *hadooppb.Resource
	priority *hadooppb.Priority
}

func newGrants(v view.View, app *state.App) *grants {
	return &grants{view: v, id: v.ID(app), app: app.Spec, attempt: view.AttemptID(v.ID(app), app.Attempt)}
}

func (g *grants) addHeld(c *state.Container) {
	ask := g.view.State().App(c.ID.App).Ask(c.Ask)
	g.add(c.ID, g.view.State().Node(c.Node), &logpb.AskSet{Ask: ask.Number, Priority: ask.Priority, RequestId: ask.RequestID, Size: ask.Size.List(), Master: ask.Master})
}

// add passes over a container whose node has been forgotten. Its end follows.
func (g *grants) add(id ids.Container, node *state.Node, ask *logpb.AskSet) {
	if node == nil || node.Kind != state.NodeManagers {
		return
	}
	s, next := g.view.Scheduler, grant{id: id, node: node.Spec}
	if len(g.added) == 0 {
		g.founded = s.State().Founded
		g.ofContainers, g.ofNodes = signerOf(s, token.ContainerKind, s.State().TokenKeys.GetContainer()), nodeSigner(s)
	} else if last := g.added[len(g.added)-1]; last.ask.GetAsk() == ask.GetAsk() {
		next.terms = last.terms
	}
	if next.terms == nil {
		next.terms = &terms{ask, view.ContainerSize(s, resource.FromList(ask.GetSize())), view.Priority(ask.GetPriority())}
	}
	if held := s.State().Container(id); held != nil {
		next.allocated, next.expires = held.Allocated, tokenExpiry(s, held)
	}
	g.added = append(g.added, next)
}

// tokenExpiry is the same on any leader while that leaves time to use the token, because a NodeManager refuses to start an
// ended container again only if both tokens expire together. After a long outage it is the scheduler's own, later deadline.
func tokenExpiry(s *scheduler.Scheduler, c *state.Container) int64 {
	if life := s.Config().Liveness.ContainerExpiry.Milliseconds(); s.Now() < c.Allocated+life/2 {
		return c.Allocated + life
	}
	return s.StartDeadline(c)
}

// containerID shares the attempt's id among the many containers of one reply.
func containerID(attempt *hadooppb.ApplicationAttemptId, id ids.Stamped) *hadooppb.ContainerId {
	if uint32(attempt.GetAttemptId()) != id.Attempt {
		return view.ContainerID(id)
	}
	return &hadooppb.ContainerId{AppAttemptId: attempt, Id: new(int64(id.Sequence))}
}

// sign returns the containers, and a token for each of their nodes. Those are sent every time, so that no leader need know which a master has.
func (g *grants) sign() (containers []*hadooppb.Container, nodeTokens []*hadooppb.NMToken, err error) {
	if len(g.added) == 0 {
		return nil, nil, nil
	}
	identifier := &hadooppb.ContainerTokenIdentifier{AppSubmitter: &g.app.User, RmIdentifier: &g.founded, MasterKeyId: g.ofContainers.keyID, ExpiryTimeStamp: new(int64)}
	if encoded := g.app.GetYarn().GetLogContext(); len(encoded) > 0 {
		identifier.LogAggregationContext = &hadooppb.LogAggregationContext{}
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(encoded, identifier.LogAggregationContext)
	}
	firstOn := make(map[uint32]*hadooppb.Container, len(g.added))
	for i := 0; i < len(g.added) && err == nil; i++ {
		next := &g.added[i]
		container := &hadooppb.Container{
			Id: containerID(g.attempt, ids.Stamped{Stamp: g.id.Stamp, Container: next.id}), Resource: next.size, Priority: next.priority, AllocationRequestId: &next.ask.RequestId,
		}
		var ofNode error
		if first := firstOn[next.node.GetNode()]; first != nil {
			container.NodeId, container.NodeHttpAddress = first.NodeId, first.NodeHttpAddress
		} else {
			signed := &hadooppb.NMToken{NodeId: view.NodeID(next.node.GetManager())}
			signed.Token, ofNode = g.ofNodes.nodeToken(g.attempt, signed.NodeId, next.node.GetName(), g.app.GetUser())
			container.NodeId, container.NodeHttpAddress = signed.NodeId, new(view.WebAddress(next.node.GetManager()))
			firstOn[next.node.GetNode()], nodeTokens = container, append(nodeTokens, signed)
		}
		g.describe(identifier, next, container)
		container.ContainerToken, err = g.ofContainers.Sign(identifier, next.node.GetName())
		containers, err = append(containers, container), errors.Join(err, ofNode)
	}
	return containers, nodeTokens, err
}

var taskType, masterType = hadooppb.ContainerType_TASK, hadooppb.ContainerType_APPLICATION_MASTER

func (g *grants) describe(identifier *hadooppb.ContainerTokenIdentifier, next *grant, container *hadooppb.Container) {
	identifier.ContainerId, identifier.Resource, identifier.Priority, identifier.AllocationRequestId = container.Id, container.Resource, container.Priority, container.AllocationRequestId
	if identifier.NmHostAddr, identifier.NodeLabelExpression, identifier.ContainerType = &next.node.Name, &next.node.Label, &taskType; next.ask.GetMaster() {
		identifier.ContainerType = &masterType
	}
	identifier.CreationTime, *identifier.ExpiryTimeStamp = &next.allocated, next.expires
}
