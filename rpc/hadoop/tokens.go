package hadoop

import (
	"context"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Tokens are never stored. Each is signed anew from the state, and comes out the same on any leader.

// masterToken lets an attempt's master call. Only this cluster checks it, so the newest key signs at once.
func masterToken(s *scheduler.Scheduler, attempt *hadooppb.ApplicationAttemptId) (*hadooppb.Token, error) {
	key := scheduler.NewestKey(s.State().TokenKeys.GetMaster())
	return token.Sign(token.MasterKind, &hadooppb.AMRMTokenIdentifier{AppAttemptId: attempt, KeyId: new(key.GetId())}, key.GetSecret(), "")
}

// password is asked of the leader when a master connects, since a replica that lags might not know the key.
func (c Session) password(ctx context.Context, identifier *hadooppb.AMRMTokenIdentifier) (*hadooppb.Token, error) {
	reply := &hadooppb.Token{}
	return reply, c.read(ctx, func(v view.View) error {
		key := scheduler.FindKey(v.State().TokenKeys.GetMaster(), identifier.GetKeyId())
		if key == nil {
			return &ipc.Exception{Class: ipc.InvalidTokenClass, Message: "the master's token was not signed by this cluster, or too long ago"}
		}
		reply.Password = token.Password(c.call.GetRequest(), key.GetSecret())
		return nil
	})
}

func nodeToken(s *scheduler.Scheduler, attempt *hadooppb.ApplicationAttemptId, node *hadooppb.NodeId, user string) (*hadooppb.Token, error) {
	key := s.SigningKey(s.State().TokenKeys.GetNode())
	identifier := &hadooppb.NMTokenIdentifier{AppAttemptId: attempt, NodeId: node, AppSubmitter: &user, KeyId: new(key.GetId())}
	return token.Sign(token.NodeKind, identifier, key.GetSecret(), view.NodeName(node))
}

// grants describes containers to one master, with the tokens that it needs for them.
type grants struct {
	view.View
	app        *state.App
	containers []*hadooppb.Container
	// nodeTokens has one for each node. They are sent every time, so that no leader need know which a master has.
	nodeTokens []*hadooppb.NMToken
	nodes      map[*logpb.NodeManager]bool
}

func newGrants(v view.View, app *state.App) *grants {
	return &grants{View: v, app: app, nodes: map[*logpb.NodeManager]bool{}}
}

func (g *grants) addHeld(c *state.Container) error {
	ask := g.app.Ask(c.Ask)
	return g.add(c.ID, g.State().Node(c.Node).Spec, &logpb.AskSet{Priority: ask.Priority, RequestId: ask.RequestID, Size: ask.Size.List(), Master: ask.Master})
}

func (g *grants) add(id ids.Container, node *logpb.NodeAdded, ask *logpb.AskSet) error {
	app, m := g.ID(g.app), node.GetManager()
	container := &hadooppb.Container{
		Id: view.ContainerID(ids.Stamped{Stamp: app.Stamp, Container: id}), NodeId: view.NodeID(m), NodeHttpAddress: new(view.WebAddress(m)),
		Resource: view.ContainerSize(g.Scheduler, resource.FromList(ask.GetSize())), Priority: view.Priority(ask.GetPriority()), AllocationRequestId: new(ask.GetRequestId()),
	}
	identifier := &hadooppb.ContainerTokenIdentifier{
		ContainerId: container.Id, NmHostAddr: new(node.GetName()), AppSubmitter: new(g.app.Spec.GetUser()), Resource: container.Resource,
		RmIdentifier: new(g.State().Founded), Priority: container.Priority, AllocationRequestId: container.AllocationRequestId,
		NodeLabelExpression: new(node.GetLabel()), ContainerType: hadooppb.ContainerType_TASK.Enum(),
	}
	if ask.GetMaster() {
		identifier.ContainerType = hadooppb.ContainerType_APPLICATION_MASTER.Enum()
	}
	// A NodeManager refuses to start a container twice only if both tokens expire at the same time. One that has ended gets a token that has expired.
	if held := g.State().Container(id); held != nil {
		identifier.CreationTime, identifier.ExpiryTimeStamp = new(held.Allocated), new(held.Allocated+g.Config().Liveness.ContainerExpiry.Milliseconds())
	}
	if encoded := g.app.Spec.GetYarn().GetLogContext(); len(encoded) > 0 {
		identifier.LogAggregationContext = &hadooppb.LogAggregationContext{}
		if err := proto.Unmarshal(encoded, identifier.LogAggregationContext); err != nil {
			return err
		}
	}
	key := g.SigningKey(g.State().TokenKeys.GetContainer())
	identifier.MasterKeyId = new(key.GetId())
	var err error
	container.ContainerToken, err = token.Sign(token.ContainerKind, identifier, key.GetSecret(), node.GetName())
	if g.containers = append(g.containers, container); err != nil || g.nodes[m] {
		return err
	}
	signed, err := nodeToken(g.Scheduler, view.AttemptID(app, g.app.Attempt), container.NodeId, g.app.Spec.GetUser())
	g.nodes[m], g.nodeTokens = true, append(g.nodeTokens, &hadooppb.NMToken{NodeId: container.NodeId, Token: signed})
	return err
}
