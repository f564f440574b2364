package cluster

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/url"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
)

// consoleKey holds the sign-outs, so that no restart brings a session back, and the other consoles' URLs, so that their pages can call at once.
const consoleKey = "console"

// SignIn implements rpc.Replica.
func (r *replica) SignIn(ctx context.Context, cert *x509.Certificate, valid time.Duration) (*apipb.SignInResponse, error) {
	port := r.console
	if <-port.ready; port.handler == nil {
		return nil, refusef("%s serves no console; start it with --console-listen", r.Name)
	}
	// The page must know of the other consoles when it loads, and the session must begin after the last sign-out.
	r.exchange(ctx, nil)
	reply := &apipb.SignInResponse{Url: r.consoleURL() + "/#code=" + port.handler.Invite(cert, valid), Replica: r.Name}
	if link, err := url.Parse(reply.Url); err == nil && port.secure && r.Console.CertFile == "" {
		reply.Advice = "the browser will warn, unless it trusts the ca.crt in your credentials"
		if host := link.Hostname(); host != "" && r.Credentials.ServerTLS().Certificates[0].Leaf.VerifyHostname(host) != nil {
			reply.Advice += fmt.Sprintf(" and the certificate of %s is issued with --hosts %s", r.Name, host)
		}
	}
	return reply, nil
}

// SignedOut implements console.Replica.
func (r *replica) SignedOut(user string) int64 { return r.remembered().SignedOut(user) }

// SignOut implements console.Replica.
func (r *replica) SignOut(ctx context.Context, user string, at int64) {
	r.remembered().NoteSignOuts(map[string]int64{user: at})
	r.exchange(context.WithoutCancel(ctx), nil)
	r.storeMemory()
}

func (r *replica) storedMemory() *apipb.Recollection {
	stored := &apipb.Recollection{}
	if err := proto.Unmarshal(r.storage.Votes.Value(consoleKey), stored); err != nil {
		r.halt(err)
	}
	return stored
}

func (r *replica) storeMemory() {
	r.console.storing.Lock()
	defer r.console.storing.Unlock()
	if kept := (&apipb.Recollection{SignOuts: r.remembered().NoteSignOuts(nil), Consoles: r.Consoles()}); !proto.Equal(kept, r.storedMemory()) {
		encoded, err := proto.Marshal(kept)
		if err == nil {
			err = r.storage.Votes.Set([]byte(consoleKey), encoded)
		}
		if err != nil {
			r.halt(err)
		}
	}
}
