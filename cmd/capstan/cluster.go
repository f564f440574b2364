package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/home"
	"capstan/cmd/capstan/output"
	"capstan/rpc/pki"
)

const useExample = "capstan cluster use --servers s1:7400,s2:7400,s3:7400 --credentials user-ana"

func clusterCommand() *cobra.Command {
	return group("cluster", "Choose the cluster that commands call", useExample+"\ncapstan cluster show", clusterUseCommand(), clusterShowCommand())
}

func clusterUseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "use", Short: "Save a cluster's addresses and your credentials' folder in CAPSTAN_HOME", Example: useExample, Args: takes()}
	settings := addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := need(cmd, "servers", "credentials"); err != nil {
			return err
		}
		if _, err := pki.Load(settings.Credentials); err != nil {
			return err
		}
		folder, err := home.Find()
		if err != nil {
			return err
		}
		if err := folder.Save(*settings); err != nil {
			return err
		}
		output.Note(os.Stderr, "wrote %s; try it with `capstan raft status`", folder.SettingsFile())
		return nil
	}
	return cmd
}

func clusterShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Show which cluster commands call, and as whom", Example: "capstan cluster show", Args: takes()}
	flags, format := addConnectionFlags(cmd), addFormatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, err := resolveSettings(*flags)
		if err != nil {
			return err
		}
		credentials, err := pki.Load(settings.Credentials)
		if err != nil {
			return err
		}
		report := struct {
			Servers []string `json:"servers"`
			Dev     bool     `json:"dev"`
			credentialsReport
		}{settings.Servers, settings.IsDev(), reportCredentials(settings.Credentials, credentials)}
		return format.Print(os.Stdout, report, func(t *output.Table) {
			t.Row("Servers", strings.Join(report.Servers, ","))
			t.Row("Dev cluster", report.Dev)
			report.fill(t)
		})
	}
	return cmd
}

type credentialsReport struct {
	Credentials string   `json:"credentials"`
	Role        pki.Role `json:"role"`
	Name        string   `json:"name"`
	Groups      []string `json:"groups"`
	ExpiresMs   int64    `json:"expires_ms"`
}

func reportCredentials(dir string, credentials *pki.Credentials) credentialsReport {
	id := credentials.Identity
	return credentialsReport{Credentials: dir, Role: id.Role, Name: id.Name, Groups: output.List(id.Groups), ExpiresMs: credentials.Expiry().UnixMilli()}
}

func (r credentialsReport) fill(t *output.Table) {
	t.Row("Credentials", r.Credentials)
	t.Row("Role", r.Role)
	t.Row("Name", r.Name)
	t.Row("Groups", strings.Join(r.Groups, ","))
	t.Row("Expires", localTime(r.ExpiresMs))
}
