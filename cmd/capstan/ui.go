package main

import (
	"context"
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
	return reporting(&cobra.Command{
		Use: "ui", Short: "Print a link that signs you in to the web console",
		Long:    "Print a link that signs you in to the web console, with the rights of your certificate.\nIt works once, within two minutes, and needs no quorum.",
		Example: "capstan ui\nxdg-open \"$(capstan ui)\"", Args: takes(),
	}, printSignIn)
}

func printSignIn(ctx context.Context, c call) error {
	invitation, err := c.SignIn(ctx, &apipb.SignInRequest{})
	if status.Code(err) == codes.FailedPrecondition {
		if other := signInElsewhere(ctx, c); other != nil {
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
	valid := time.Duration(invitation.GetValidSeconds()) * time.Second
	report := map[string]any{"url": link.String(), "replica": invitation.GetReplica(), "valid_seconds": invitation.GetValidSeconds()}
	return c.print(report, func(t *output.Table) {
		output.Note(os.Stderr, "this link signs in whoever opens it first, as you, within %.0f minutes", valid.Minutes())
		t.Line("%s", link)
	})
}

// signInElsewhere tries each replica, for when the leader serves no console. It returns nil if none does.
func signInElsewhere(ctx context.Context, c call) *apipb.SignInResponse {
	replicas, _ := c.Status(ctx, &apipb.StatusRequest{})
	for _, replica := range replicas.GetReplicas() {
		if replica.GetError() != "" {
			continue
		}
		if invitation, err := signInAt(ctx, c, replica.GetAddress()); err == nil {
			return invitation
		}
	}
	return nil
}

func signInAt(ctx context.Context, c call, address string) (*apipb.SignInResponse, error) {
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
	return apipb.NewAccessClient(conn).SignIn(ctx, &apipb.SignInRequest{})
}
