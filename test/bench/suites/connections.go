package main

import (
	"cmp"
	"context"

	"capstan/cluster/dev"
	"capstan/proto/apipb"
)

// connectionCost compares an idle cluster whose nodes each have their own connections with one whose nodes share theirs.
func (s *session) connectionCost(ctx context.Context) error {
	const nodes = 1000
	var leader, follower [2]float64
	for i, way := range []struct {
		name      string
		perStream int
	}{{"shared-connections", sharedStream}, {"own-connections", 1}} {
		err := s.withFleet(ctx, grownPlan(nodes, 0), dev.Shape{}, way.perStream, func(ctx context.Context, c *servers, _ *fleet) error {
			err := s.rest(ctx, c, way.name)
			status, unanswered := c.admin.Status(ctx, &apipb.StatusRequest{})
			for _, r := range status.GetReplicas() {
				if kilobytes := float64(r.GetMemoryBytes()>>10) / nodes; r.GetName() == status.GetLeader() {
					leader[i] = kilobytes
				} else {
					follower[i] = max(follower[i], kilobytes)
				}
			}
			return cmp.Or(err, unanswered)
		})
		if err != nil {
			return err
		}
	}
	return cmp.Or(s.printAlone("connection-to-leader", "kilobytes", leader[1]-leader[0]), s.printAlone("connection-to-follower", "kilobytes", follower[1]-follower[0]))
}
