package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/rpc/pki"
)

func pkiCommand() *cobra.Command {
	return group("pki", "Issue, revoke and rotate credentials and keys",
		"capstan pki init\ncapstan pki issue server s1\ncapstan pki issue user ana --groups eng",
		pkiInitCommand(), pkiIssueCommand(), pkiRevokeCommand(), pkiRevokedCommand(), pkiRotateCommand(), pkiRotateGossipCommand())
}

func addAuthorityFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("ca", "capstan-ca", "the certificate authority's `folder`")
}

func pkiInitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "init", Short: "Make a cluster's certificate authority", Example: "capstan pki init --ca capstan-ca", Args: takes()}
	dir := addAuthorityFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := need(cmd, "ca"); err != nil {
			return err
		}
		authority, err := pki.NewAuthority()
		if err != nil {
			return err
		}
		if err := authority.Save(*dir); err != nil {
			return err
		}
		output.Note(os.Stderr, "wrote a certificate authority to %s; keep it private, as it can make anyone an admin", *dir)
		return nil
	}
	return cmd
}

func pkiIssueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "issue ROLE NAME", Short: "Issue credentials to a server, agent, admin or user",
		Long: `Issue credentials, as a folder to copy to their holder. ROLE is server, agent, admin or user.
An agent's NAME may end in *, to cover every node with that prefix. Issue again to renew.`,
		Example: `capstan pki issue server s1 --hosts s1.example.com
capstan pki issue agent 'worker-*' --out workers
capstan pki issue user ana --groups eng,oncall --validity 90d`,
		Args: takes("ROLE", "NAME"),
	}
	var identity pki.Identity
	var validity time.Duration
	authorityDir, format, flags := addAuthorityFlag(cmd), addFormatFlag(cmd), cmd.Flags()
	out := flags.String("out", "", "the `folder` to write (default ROLE-NAME)")
	flags.StringSliceVar(&identity.Groups, "groups", nil, "the holder's groups, the primary one first")
	hosts := flags.StringSlice("hosts", nil, "a server's further names and addresses, which browsers and other gRPC tools need")
	flags.Var(durationFlag(&validity, fmt.Sprintf("%.0fd", pki.DefaultValidity.Hours()/24)), "validity", "how long the certificate lasts")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		identity.Role, identity.Name = pki.Role(args[0]), args[1]
		if err := identity.Validate(); err != nil {
			return usageError{err}
		}
		if len(*hosts) > 0 && identity.Role != pki.Server {
			return usagef("--hosts is only for a server")
		}
		dir := cmp.Or(*out, args[0]+"-"+strings.ReplaceAll(args[1], "*", "any"))
		if held, err := pki.Load(dir); err == nil {
			if err := checkHolder(dir, held, identity); err != nil {
				return fmt.Errorf("%w with --out", err)
			}
		}
		authority, err := pki.LoadAuthority(*authorityDir)
		if err != nil {
			return err
		}
		credentials, err := authority.Issue(identity, *hosts, validity)
		if err != nil {
			return err
		}
		if err := credentials.Save(dir); err != nil {
			return err
		}
		report := reportCredentials(dir, credentials)
		return format.Print(os.Stdout, report, report.fill)
	}
	return cmd
}
