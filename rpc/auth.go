package rpc

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/rpc/pki"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/state"
)

const (
	// callerHeader carries the identity of a call that a replica forwards.
	callerHeader = "capstan-caller-bin"
	// consoleHeader marks such a call as one from the replica's own console, which has yet to find the leader.
	consoleHeader = "capstan-console"
)

// rule says who may call a method, and whether the replica that is asked answers it.
type rule struct {
	roles []pki.Role
	local bool
	// cost is set if the call takes more than its size and its time in the scheduler show.
	cost time.Duration
}

var (
	people   = []pki.Role{pki.User, pki.Admin}
	admins   = []pki.Role{pki.Admin}
	everyone = []pki.Role{pki.User, pki.Admin, pki.Agent, pki.Server}
)

// rules is keyed by a method's full name, or else by its service. What it does not list, nobody may call.
var rules = map[string]rule{
	"/capstan.v1.Apps":                       {roles: people},
	"/capstan.v1.Masters":                    {roles: people},
	"/capstan.v1.Cluster":                    {roles: people},
	apipb.Cluster_ApplyConfig_FullMethodName: {roles: admins},
	apipb.Cluster_DiffConfig_FullMethodName:  {roles: admins},
	apipb.Cluster_UpdateNode_FullMethodName:  {roles: admins},
	apipb.Cluster_DrainNode_FullMethodName:   {roles: admins},
	apipb.Cluster_RemoveNode_FullMethodName:  {roles: admins},
	apipb.Apps_SearchApps_FullMethodName:     {roles: people, cost: searchCost},
	apipb.Cluster_SearchNodes_FullMethodName: {roles: people, cost: searchCost},
	"/capstan.v1.Access":                     {roles: admins},
	apipb.Access_SignIn_FullMethodName:       {roles: people, local: true, cost: 100 * callCost},
	apipb.Raft_History_FullMethodName:        {roles: people, local: true},
	"/capstan.v1.Raft":                       {roles: admins},
	apipb.Raft_ReadLog_FullMethodName:        {roles: admins, local: true},
	apipb.Raft_Status_FullMethodName:         {roles: everyone, local: true, cost: 25 * callCost},
	apipb.Raft_SaveSnapshot_FullMethodName:   {roles: admins, cost: time.Second},
	apipb.Raft_WatchLeader_FullMethodName:    {roles: everyone, local: true},
	"/capstan.v1.Diagnostics":                {roles: admins, local: true, cost: 500 * callCost},
	"/capstan.v1.Nodes":                      {roles: []pki.Role{pki.Agent}},
	"/capstan.v1.Gateway":                    {roles: []pki.Role{pki.Server}, local: true},
	"/capstan.v1.Peers":                      {roles: []pki.Role{pki.Server}, local: true},

	"/grpc.health.v1.Health":                    {roles: everyone, local: true},
	"/grpc.reflection.v1.ServerReflection":      {roles: everyone, local: true},
	"/grpc.reflection.v1alpha.ServerReflection": {roles: everyone, local: true},
}

func ruleFor(method string) rule {
	if own, listed := rules[method]; listed {
		return own
	}
	return rules[path.Dir(method)]
}

// certificate is what a caller has shown to the replica that it called.
type certificate struct {
	pki.Identity
	Issued pki.Issuance
}

func (c certificate) checkAgainst(access *logpb.Access) error {
	if Revoked(access, c.Identity, c.Issued) {
		return status.Errorf(codes.Unauthenticated, "this certificate of %s %s has been revoked; an admin can issue a new one", c.Role, c.Name)
	}
	return nil
}

// call is what a handler knows of its caller.
type call struct {
	certificate
	// forwarded says that another replica has passed the call on, so that it is not passed on again.
	forwarded bool
	// leader is set for the methods that are not local.
	leader Leader
	// budget is set for people.
	budget *budget
}

type callKey struct{}

func (c *call) into(ctx context.Context) context.Context { return context.WithValue(ctx, callKey{}, c) }

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// authorize finds who calls, from their certificate, and checks their role.
func authorize(ctx context.Context, method string, access *logpb.Access) (*call, error) {
	remote, _ := peer.FromContext(ctx)
	connection := remote.AuthInfo.(credentials.TLSInfo).State
	identity, err := pki.PeerOf(connection)
	if err != nil {
		return nil, status.Error(codes.Unauthenticated, err.Error())
	}
	c := &call{certificate: certificate{identity, pki.IssuanceOf(connection.PeerCertificates[0])}}
	if err := c.checkAgainst(access); err != nil {
		if c.Role == pki.Server {
			// If it forwards a call, the fault is not that of the caller, who may do better elsewhere.
			err = status.Error(codes.Unavailable, status.Convert(err).Message())
		}
		return nil, err
	}
	if named := metadata.ValueFromIncomingContext(ctx, callerHeader); len(named) > 0 {
		if c.Role != pki.Server {
			return nil, status.Error(codes.PermissionDenied, "only a server may call on behalf of someone else")
		}
		c = &call{forwarded: len(metadata.ValueFromIncomingContext(ctx, consoleHeader)) == 0}
		if err := json.Unmarshal([]byte(named[0]), &c.certificate); err != nil {
			return nil, status.Errorf(codes.Unauthenticated, "the forwarded identity: %v", err)
		}
		// The replica that forwards may not have heard yet.
		if err := c.checkAgainst(access); err != nil {
			return nil, err
		}
	}
	if roles := ruleFor(method).roles; !slices.Contains(roles, c.Role) {
		return nil, status.Errorf(codes.PermissionDenied, "%s needs a certificate with a role among %v, and that of %s has the role %s",
			path.Base(method), roles, c.Name, c.Role)
	}
	return c, nil
}

// onward returns a context in which a call to another replica is made on the caller's behalf.
func (c *call) onward(ctx context.Context) (context.Context, error) {
	encoded, err := json.Marshal(c.certificate)
	return metadata.AppendToOutgoingContext(ctx, callerHeader, string(encoded)), err
}

// OnBehalfOf returns a context in which a server calls its own API as the holder of a certificate that it has verified.
func OnBehalfOf(ctx context.Context, holder pki.Identity, issued pki.Issuance) (context.Context, error) {
	c := call{certificate: certificate{holder, issued}}
	return c.onward(metadata.AppendToOutgoingContext(ctx, consoleHeader, "1"))
}

func (c *call) owns(app *state.App) bool {
	return c.Role == pki.Admin || c.Name == app.Spec.GetUser()
}

// administers reports whether the caller may kill, move or reprioritise an app.
func (c *call) administers(s *scheduler.Scheduler, app *state.App) bool {
	q, err := s.Config().Find(app.Queue)
	return c.owns(app) || err == nil && s.Config().MayAdminister(q, c.caller())
}

func (c *call) caller() config.Caller {
	return config.Caller{User: c.Name, Groups: c.Groups, Admin: c.Role == pki.Admin}
}
