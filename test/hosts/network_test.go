//go:build hosts && linux

// Package hosts tests servers and agents that each have a host of their own, with its own
// address and the default ports. It needs root, iproute2 and nftables: run `make test-hosts`.
package hosts

import (
	"fmt"
	"regexp"
	"strings"

	"capstan/test/hosts/lan"
)

type host = lan.Host

// A direction is a hook of nftables, and the field that holds the other host's address there.
type direction struct{ hook, peer string }

var (
	inbound  = direction{"prerouting", "saddr"}
	outbound = direction{"postrouting", "daddr"}
)

// drop loses every packet that goes one way between a host and the others.
func drop(h host, way direction, others []host) {
	var addresses []string
	for _, other := range others {
		addresses = append(addresses, other.Address)
	}
	h.Run(fmt.Sprintf(`table ip faults {
		chain %s {
			type filter hook %[1]s priority 0
			ip %s { %s } meta l4proto udp counter drop
			ip %[2]s { %s } counter drop
		}
	}`, way.hook, way.peer, strings.Join(addresses, ", ")), "nft", "-f", "-")
}

var unusedRule = regexp.MustCompile(`counter packets 0 `)

// dropping reports whether each rule has met a packet. Those that are UDP are gossip.
func dropping(h host) bool {
	return !unusedRule.MatchString(h.Run("", "nft", "list", "table", "ip", "faults"))
}

func heal(h host) { h.Run("", "nft", "delete", "table", "ip", "faults") }
