package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

func pkiRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke ROLE NAME", Short: "Shut out the certificates that have been issued to someone so far",
		Long: `Shut out the certificates that have been issued to someone so far, and close their connections.
Later ones are good. The user and the admin of one name are revoked together.
For a server or an agent, the gossip key is replaced too.`,
		Example: "capstan pki revoke user ana\ncapstan pki revoke agent 'worker-*' --keep workers", Args: takes("ROLE", "NAME"),
	}
	keep := cmd.Flags().String("keep", "", "the `folder` of their new credentials; only older ones are revoked")
	return reporting(cmd, func(ctx context.Context, c call) error {
		holder := pki.Identity{Role: pki.Role(c.args[0]), Name: c.args[1]}
		if err := holder.Validate(); err != nil {
			return usageError{err}
		}
		second := time.Now().Truncate(time.Second)
		revocation := &apipb.Revocation{Role: string(holder.Role), Name: holder.Name, IssuedUntilMs: second.UnixMilli()}
		if cmd.Flag("keep").Changed {
			kept, err := pki.Load(*keep)
			if err != nil {
				return err
			}
			if err := checkHolder(*keep, kept, holder); err != nil {
				return err
			}
			revocation.IssuedUntilMs, revocation.Spared = kept.Issuance().At, kept.Issuance().Serial
		}
		reply, err := c.Revoke(ctx, &apipb.RevokeRequest{Revocation: revocation})
		if err != nil {
			return err
		}
		output.Note(os.Stderr, "revoked the certificates of %s %s that were issued until %s", holder.Role, holder.Name, localTime(revocation.GetIssuedUntilMs()))
		if reply.GetConnections() == 0 {
			output.Note(os.Stderr, "nobody of that name was connected, so check its spelling against the certificate")
		}
		report, gossips := reportRevocation(revocation), holder.Role == pki.Server || holder.Role == pki.Agent
		report["connections"], report["gossip_key_replaced"] = reply.GetConnections(), gossips
		if gossips {
			if _, err := rotateGossipKey(ctx, c); err != nil {
				return err
			}
		} else {
			// One that is issued within the same second would be revoked too.
			wire.Pause(ctx, time.Until(second.Add(time.Second)))
		}
		return c.printJSON(report)
	})
}

func reportRevocation(r *apipb.Revocation) map[string]any {
	return map[string]any{"role": r.GetRole(), "name": r.GetName(), "issued_until_ms": r.GetIssuedUntilMs(), "spared": r.GetSpared()}
}

func checkHolder(dir string, held *pki.Credentials, want pki.Identity) error {
	if held.Identity.Role != want.Role || held.Identity.Name != want.Name {
		return fmt.Errorf("%s holds the credentials of %s %s; name another folder", dir, held.Identity.Role, held.Identity.Name)
	}
	return nil
}

func pkiRevokedCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoked", Short: "List whose certificates are revoked", Example: "capstan pki revoked", Args: takes()}
	return reporting(cmd, func(ctx context.Context, c call) error {
		reply, err := c.ListRevocations(ctx, &apipb.ListRevocationsRequest{})
		if err != nil {
			return err
		}
		return c.print(map[string]any{"revocations": output.Map(reply.GetRevocations(), reportRevocation)}, func(t *output.Table) {
			t.Row("ROLE", "NAME", "ISSUED UNTIL", "EXCEPT SERIAL")
			for _, r := range reply.GetRevocations() {
				t.Row(r.GetRole(), r.GetName(), localTime(r.GetIssuedUntilMs()), r.GetSpared())
			}
		})
	})
}

func pkiRotateGossipCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate-gossip-key", Short: "Replace the gossip key on all servers and agents", Example: "capstan pki rotate-gossip-key", Args: takes()}
	return reporting(cmd, func(ctx context.Context, c call) error {
		remaining, err := rotateGossipKey(ctx, c)
		if err != nil {
			return err
		}
		return c.printJSON(map[string]any{"remaining_ms": remaining.Milliseconds()})
	})
}

// rotateGossipKey returns how long the old key lasts. It waits for a rotation that is under way, whose key may be known to the wrong people.
func rotateGossipKey(ctx context.Context, c call) (time.Duration, error) {
	for {
		reply, err := c.RotateGossipKey(ctx, &apipb.RotateGossipKeyRequest{})
		if err != nil {
			return 0, err
		}
		remaining := time.Duration(reply.GetRemainingMs()) * time.Millisecond
		if reply.GetBegun() {
			output.Note(os.Stderr, "replacing the gossip key; the old one is refused from %v on", remaining)
			return remaining, nil
		}
		output.Note(os.Stderr, "waiting for the last rotation of the gossip key to end")
		if !wire.Pause(ctx, remaining) {
			return 0, ctx.Err()
		}
	}
}

func pkiRotateCommand() *cobra.Command {
	next := map[pki.Step]string{
		pki.Start:  "a new authority is trusted beside the old; copy ca.crt into every holder's folder, and then run `capstan pki rotate switch`",
		pki.Switch: "the new authority signs; issue every holder new credentials, and then run `capstan pki rotate finish`",
		pki.Finish: "the old authority is dropped; copy ca.crt into every holder's folder",
	}
	cmd := &cobra.Command{
		Use: "rotate STEP", Short: "Replace the certificate authority, in the steps start, switch and finish",
		Example: "capstan pki rotate start --ca capstan-ca", Args: takes("STEP"),
	}
	dir := addAuthorityFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		step := pki.Step(args[0])
		if next[step] == "" {
			return usagef("the steps are start, switch and finish, not %q", step)
		}
		if err := pki.Rotate(*dir, step); err != nil {
			return err
		}
		output.Note(os.Stderr, "%s", next[step])
		return nil
	}
	return cmd
}
