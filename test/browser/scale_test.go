package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"capstan/cluster/link"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/rpc/client"
	"capstan/rpc/pki"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

const manyNodes, manyApps, manyQueues = 10_000, 10_000, 2000

// idleHost plays nodes whose containers never end.
type idleHost struct{}

func (idleHost) Advance(link.Position) error     { return nil }
func (idleHost) Resize(uint32, *apipb.Resources) {}
func (idleHost) Launch(link.Launch)              {}
func (idleHost) Kill(uint32, ids.Container)      {}
func (idleHost) Forget([]ids.Container)          {}
func (idleHost) ReadLogs(context.Context, uint32, []*apipb.LogCursor, time.Duration) []*apipb.LogChunk {
	return nil
}

// simulate attaches nodes until the test ends, or the function that it returns is called.
func (c *cluster) simulate(first, count int) (stop func()) {
	credentials := must(must(c.Authority()).Issue(pki.Identity{Role: pki.Agent, Name: "sim-*"}, nil, 0))
	conn := must(client.Dial(client.Options{Servers: c.Servers(), Credentials: credentials}))
	var nodes []*apipb.Registration
	for i := first; i < first+count; i++ {
		size := &apipb.Resources{MemoryMb: int64(8<<10) << (i / 700 % 3), Vcores: 16}
		nodes = append(nodes, &apipb.Registration{Name: fmt.Sprint("sim-", i+1), Incarnation: "simulated", Capacity: size, Rack: fmt.Sprint("/rack-", i/40)})
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for group := range slices.Chunk(nodes, 2500) {
		running.Go(func() {
			if err := link.New(link.Options{Conn: conn, Host: idleHost{}, Nodes: group}).Run(ctx); err != nil {
				c.t.Error(err)
			}
		})
	}
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		conn.Close()
	})
	c.t.Cleanup(stop)
	return stop
}

func wideTree(t *testing.T) (path string) {
	const prefix = "yarn.scheduler.capacity."
	properties := config.Properties{prefix + "maximum-applications": "1000000"}
	var names []string
	for i := range manyQueues {
		name := fmt.Sprint("q", i)
		names = append(names, name)
		properties[prefix+"root."+name+".capacity"], properties[prefix+"root."+name+".user-limit-factor"] = "1w", "2"
	}
	properties[prefix+"root.queues"] = strings.Join(names, ",")
	path = filepath.Join(t.TempDir(), "capacity-scheduler.xml")
	if err := os.WriteFile(path, properties.XML(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// TestLargeCluster requires that a page's size does not follow the cluster's. With -v it tells how long each took.
func TestLargeCluster(t *testing.T) {
	c := newCluster(t, "--agents", "0", "--config", wideTree(t))
	const silent = 40
	c.simulate(0, manyNodes-silent)
	silence := c.simulate(manyNodes-silent, silent)
	api := must(c.Dial(patience))
	defer api.Close()
	var submitting errgroup.Group
	submitting.SetLimit(32)
	for i := range manyApps {
		submitting.Go(func() error {
			job := &apipb.JobSpec{Command: &modelpb.Command{Argv: []string{"true"}}, Tasks: uint32(1 + i%8), Size: &apipb.Resources{MemoryMb: 2048, Vcores: 1}}
			_, err := api.SubmitApp(t.Context(), &apipb.SubmitAppRequest{Name: fmt.Sprintf("job-%05d", i), Queue: fmt.Sprint("q", i%manyQueues), Kind: &apipb.SubmitAppRequest_Job{Job: job}})
			return err
		})
	}
	if err := submitting.Wait(); err != nil {
		t.Fatal(err)
	}
	b := c.newTab(t)
	b.signIn(c.run("ui"))
	b.sees(".tiles", "Nodes ready 10,000", "Apps running 10,000")
	silence()
	b.sees(".verdict", "40 nodes are skipped")
	began := time.Now()
	b.open(b.eval("location.href"))
	b.sees("main", "Busiest queues")
	t.Logf("%-32s %v", "the overview, loaded afresh", time.Since(began).Round(time.Millisecond))
	b.shoot("large-overview")

	for _, view := range []struct{ name, route, shows string }{
		{"apps", "#/apps", "1–50 of 10,000"},
		{"search", "#/apps?q=job-04321", "1 found"},
		{"last", "#/apps?order=memory&page=199", "9,951–10,000 of 10,000"},
		{"nodes", "#/nodes", "sim-9961 skipped"},
		{"rack", "#/nodes?q=/rack-123", "40 found"},
		{"queues", "#/queues", "1–100 of 2,001"},
	} {
		began := time.Now()
		b.visit(view.route)
		b.sees("main", view.shows)
		t.Logf("%-32s %v", view.route, time.Since(began).Round(time.Millisecond))
		b.until(`document.querySelectorAll("*").length < 4000`)
		b.shoot("large-" + view.name)
	}
	b.visit("#/nodes?order=name")
	b.sees("tbody tr:nth-child(10)", "sim-10 ")
	b.press("]")
	b.sees("tbody tr:first-child", "sim-51 ")
	b.eval(`document.querySelector("canvas").focus()`)
	b.press(kb.End)
	b.sees("capstan-map p", "sim-10000: skipped")
}
