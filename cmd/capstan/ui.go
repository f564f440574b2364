package main

import (
	"context"
	"math"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui", Short: "Print a link that signs you in to the web console",
		Long:    "Print a link that signs you in to the web console, with the rights of your certificate.\nIt works once, and needs no quorum.",
		Example: "capstan ui\nxdg-open \"$(capstan ui)\"", Args: takes(),
	}
	var valid time.Duration
	cmd.Flags().Var(durationFlag(&valid, "2m"), "valid", "how long the link may wait to be opened, up to 10m")
	return reporting(cmd, func(ctx context.Context, c call) error { return printSignIn(ctx, c, valid) })
}

func printSignIn(ctx context.Context, c call, valid time.Duration) error {
	request := &apipb.SignInRequest{ValidSeconds: uint32(min(valid/time.Second, math.MaxUint32))}
	invitation, err := c.SignIn(ctx, request)
	if status.Code(err) == codes.FailedPrecondition {
		if other := signInElsewhere(ctx, c, request); other != nil {
			invitation, err = other, nil
		}
	}
	if err != nil {
		return err
	}
	link, err := url.Parse(invitation.GetUrl())
	if err != nil {
		return err
	}
	if link.Hostname() == "" {
		// Only a cluster of one has no name for itself.
		host, _, _ := net.SplitHostPort(c.settings.Servers[0])
		link.Host = net.JoinHostPort(host, link.Port())
	}
	report := map[string]any{"url": link.String(), "replica": invitation.GetReplica(), "valid_seconds": request.GetValidSeconds()}
	return c.print(report, func(t *output.Table) {
		output.Note(os.Stderr, "this link signs in whoever opens it first, as you, within %d seconds", request.GetValidSeconds())
		if advice := invitation.GetAdvice(); advice != "" {
			output.Note(os.Stderr, "%s", advice)
		}
		t.Line("%s", link)
	})
}

// signInElsewhere tries each replica, for when the leader serves no console. It returns nil if none does.
func signInElsewhere(ctx context.Context, c call, request *apipb.SignInRequest) *apipb.SignInResponse {
	replicas, _ := c.Status(ctx, &apipb.StatusRequest{})
	for _, replica := range replicas.GetReplicas() {
		if replica.GetError() != "" {
			continue
		}
		if invitation, err := signInAt(ctx, c, replica.GetAddress(), request); err == nil {
			return invitation
		}
	}
	return nil
}

func signInAt(ctx context.Context, c call, address string, request *apipb.SignInRequest) (*apipb.SignInResponse, error) {
	credentials, err := pki.Load(c.settings.Credentials)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Dial(address, credentials)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	timeout, _ := answerTimeout(c.cmd) // It was checked before the first call.
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return apipb.NewAccessClient(conn).SignIn(ctx, request)
}
