package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/audit"
	"capstan/rpc/pki"
)

func TestTheTrailNamesThePersonBehindTheConsoleAndBelievesOnlyAServer(t *testing.T) {
	c := newCluster(t, 3)
	_, follower := c.roles()
	ana := c.credentials(pki.User, "ana")
	ctx := must(rpc.OnBehalfOf(rpc.CalledFrom(t.Context(), "192.0.2.7:4000"), ana.Identity, ana.Issuance()))
	console, request := c.direct(follower, pki.Server, follower), job(1, "true")
	request.RequestId = &apipb.RequestId{Id: []byte("12345678"), Expires: time.Now().Add(time.Minute).UnixMilli()}
	must(apipb.NewAppsClient(console).SubmitApp(ctx, request))
	// The trail shows that both are refused.
	_, _ = apipb.NewClusterClient(console).DrainNode(ctx, &apipb.DrainNodeRequest{Node: "n1", GraceMs: new(int64)})
	_, _ = apipb.NewAppsClient(c.direct(follower, pki.User, "eve")).KillApp(ctx, &apipb.KillAppRequest{})

	trail := &audit.Merger{}
	for _, m := range c.replica(follower).members() {
		c.must(audit.Copy(trail.Source(), c.replica(m.name).DataDir, time.Time{}))
	}
	var got []string
	for _, r := range trail.Records() {
		got = append(got, fmt.Sprintf("%s %s %.9s %s %s ×%d", r.User, r.Protocol, r.Source, r.Name, r.Outcome, r.Tries))
	}
	want := []string{"ana console 192.0.2.7 app.submit ok ×1", "ana console 192.0.2.7 node.drain denied ×1", "eve grpc 127.0.0.1 app.kill denied ×1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
