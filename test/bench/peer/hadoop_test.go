//go:build hadoop

package peer_test

import (
	"context"
	"testing"
	"time"

	"capstan/proto/hadooppb"
	"capstan/test/bench/peer"
	"capstan/test/bench/plan"
	"capstan/test/hadoop/mimic"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStockClusterGrantsBeforeAndAfterAKill(t *testing.T) {
	for _, ha := range []peer.HA{peer.None, peer.Default, peer.Tuned} {
		t.Run(ha.String(), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
			defer cancel()
			p := plan.Full()
			hadoop, err := peer.StartHadoop(ctx, t.TempDir(), peer.HadoopOptions{Properties: p.Properties, HA: ha})
			check(t, err)
			defer func() { check(t, hadoop.Close()) }()
			cluster, err := mimic.Read(hadoop.ConfDir)
			check(t, err)
			node, err := cluster.Node("127.1.2.3", &hadooppb.Resource{Memory: new(int64(1 << 20)), VirtualCores: new(int32(1000))}, nil)
			check(t, err)
			go func() { _ = node.Run(ctx) }() // If it fails, nothing is granted.

			master := startMaster(ctx, t, cluster, p.Apps[0].Queue)
			awaitContainer(ctx, t, master, 1)
			if bytes, err := hadoop.LiveHeap(ctx); err != nil || bytes < 1<<20 {
				t.Fatalf("a live heap of %d bytes: %v", bytes, err)
			}
			if ha == peer.None {
				return
			}
			check(t, hadoop.KillActive())
			killed := time.Now()
			master = cluster.Master(master.Token())
			_, err = master.Register(ctx, "")
			check(t, err)
			awaitContainer(ctx, t, master, 2)
			t.Log("granted again after", time.Since(killed))
			check(t, hadoop.Restart(ctx))
		})
	}
}

func startMaster(ctx context.Context, t *testing.T, cluster *mimic.Cluster, queue string) *mimic.Master {
	client := cluster.Client("user0")
	id, err := client.Submit(ctx, func(app *hadooppb.ApplicationSubmissionContext) {
		app.Queue, app.UnmanagedAm, app.KeepContainersAcrossApplicationAttempts = &queue, new(true), new(true)
	})
	check(t, err)
	for ; ; time.Sleep(50 * time.Millisecond) {
		report, err := client.Report(ctx, id)
		check(t, err)
		if report.GetAmRmToken() != nil {
			master := cluster.Master(report.GetAmRmToken())
			_, err = master.Register(ctx, "")
			check(t, err)
			return master
		}
	}
}

func awaitContainer(ctx context.Context, t *testing.T, master *mimic.Master, requestID int64) {
	for asks := []*hadooppb.ResourceRequest{mimic.Ask(requestID, 1, 1024)}; ; asks = nil {
		reply, err := master.Allocate(ctx, &hadooppb.AllocateRequest{Ask: asks})
		check(t, err)
		if len(reply.GetAllocatedContainers()) > 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
