package main

import (
	"errors"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cluster"
	"capstan/rpc/client"
)

func TestExitStatus(t *testing.T) {
	for err, want := range map[error]int{
		errors.New("plain"):                                         exitFailed,
		status.Error(codes.PermissionDenied, "refused"):             exitFailed,
		fmt.Errorf("wrapped: %w", usagef("wrong")):                  exitUsage,
		fmt.Errorf("%w in time", client.ErrNoAnswer):                exitNoAnswer,
		fmt.Errorf("%w; more", status.Error(codes.Unknown, "gone")): exitNoAnswer,
	} {
		if got := exitStatus(err); got != want {
			t.Errorf("%q exits %d, want %d", err, got, want)
		}
	}
}

func TestGossipFollowsTheAPI(t *testing.T) {
	peers := map[string]string{"s1": "s1.example.com:7400"}
	for name, c := range map[string]struct {
		options           cluster.Options
		listen, advertise string
	}{
		"on one host":         {cluster.Options{Listen: "[::1]:7400", Peers: peers}, "[::1]:7401", ""},
		"on a wildcard":       {cluster.Options{Listen: ":7400", Peers: peers}, ":7401", "s1.example.com:7401"},
		"on its own port":     {cluster.Options{Listen: ":7400", GossipListen: "0.0.0.0:9", Peers: peers}, "0.0.0.0:9", "s1.example.com:9"},
		"without peers":       {cluster.Options{Listen: ":7400"}, ":7401", ""},
		"unless it is chosen": {cluster.Options{Listen: ":7400", GossipAdvertise: "nat:1", Peers: peers}, ":7401", "nat:1"},
	} {
		c.options.Name = "s1"
		if defaultGossip(&c.options); c.options.GossipListen != c.listen || c.options.GossipAdvertise != c.advertise {
			t.Errorf("%s: listens on %q and advertises %q, want %q and %q", name, c.options.GossipListen, c.options.GossipAdvertise, c.listen, c.advertise)
		}
	}
}
