package main

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/rpc/console"
)

const (
	consolePort = "7443"
	consoleOff  = "off"
)

var originPattern = regexp.MustCompile(`^https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?$`)

// addConsoleFlags returns a function that completes the console's options, once the flags are parsed.
func addConsoleFlags(cmd *cobra.Command, options *cluster.Options) func() error {
	own, flags := &options.Console, cmd.Flags()
	flags.Var(checked(&own.Listen, "host:port", "", parseConsoleAddress), "console-listen",
		"the address of the web console, or "+consoleOff+" (default port "+consolePort+" on the host of --listen)")
	flags.Var(checked(&own.URL, "url", "", parseOrigin), "console-url", "where browsers reach this replica's console (default --console-listen, or for a wildcard its host in --peers)")
	flags.StringVar(&own.CertFile, "console-cert", "", "a PEM `file` with the certificate that the console shows to browsers (default the replica's)")
	flags.StringVar(&own.KeyFile, "console-key", "", "a PEM `file` with the key of --console-cert")
	return func() error {
		if (own.CertFile == "") != (own.KeyFile == "") {
			return usagef("give both --console-cert and --console-key, or neither")
		}
		switch own.Listen {
		case consoleOff:
			own.Listen = ""
		case "":
			host, _, _ := net.SplitHostPort(options.Listen)
			own.Listen, own.Optional = net.JoinHostPort(host, consolePort), true
		}
		return nil
	}
}

func parseConsoleAddress(text string) (string, error) {
	if text == consoleOff {
		return text, nil
	}
	return parseAddress(text)
}

// parseOrigin writes a URL as browsers do in the Origin header.
func parseOrigin(text string) (string, error) {
	origin := strings.TrimSuffix(strings.ToLower(text), "/")
	parsed, err := url.Parse(origin)
	switch {
	case err != nil || !originPattern.MatchString(origin):
		return "", errors.New("write https://host or https://host:port, without a path")
	case parsed.Scheme == "https":
		return strings.TrimSuffix(origin, ":443"), nil
	case !console.IsLoopback(parsed.Hostname()):
		return "", errors.New("sign-in links would cross the network in the clear; use https")
	}
	return strings.TrimSuffix(origin, ":80"), nil
}
