package hadoop

import (
	"context"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
)

// Tokens are never stored. Each is signed anew from the state, and comes out the same on any leader, unless an outage has used up its time.

// masterToken lets an attempt's master call. Only this cluster checks it, so the newest key signs at once.
func masterToken(s *scheduler.Scheduler, attempt *hadooppb.ApplicationAttemptId) (*hadooppb.Token, error) {
	key := scheduler.NewestKey(s.State().TokenKeys.GetMaster())
	return token.NewSigner(token.MasterKind, key.GetSecret()).Sign(&hadooppb.AMRMTokenIdentifier{AppAttemptId: attempt, KeyId: new(key.GetId())}, "")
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

// signer is the key that signs now, of those that NodeManagers hold.
type signer struct {
	token.Signer
	keyID *int32
}

func signerOf(s *scheduler.Scheduler, kind string, ring []*logpb.TokenKey) signer {
	key := s.SigningKey(ring)
	return signer{token.NewSigner(kind, key.GetSecret()), new(key.GetId())}
}

func nodeSigner(s *scheduler.Scheduler) signer {
	return signerOf(s, token.NodeKind, s.State().TokenKeys.GetNode())
}

func (s signer) nodeToken(attempt *hadooppb.ApplicationAttemptId, node *hadooppb.NodeId, name, user string) (*hadooppb.Token, error) {
	return s.Sign(&hadooppb.NMTokenIdentifier{AppAttemptId: attempt, NodeId: node, AppSubmitter: &user, KeyId: s.keyID}, name)
}
