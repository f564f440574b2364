package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"capstan/scheduler"
	. "capstan/scheduler/schedulertest"
)

func pageOf(peek Peek) *Page {
	registry, census := prometheus.NewRegistry(), &Census{}
	registry.MustRegister(Collector(func(to Sink) { census.Collect(to, peek) }))
	return NewPage(registry, hclog.NewNullLogger())
}

func scrape(c *Cluster) string {
	c.Settle()
	text, _ := pageOf(func(work func(*scheduler.Scheduler)) bool { work(c.Scheduler); return true }).Render()
	return string(text)
}

func has(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("no line %s in:\n%.6000s", line, text)
		}
	}
}

// tree has parents below the root, and as many leaves below each.
func tree(t testing.TB, parents, leaves int) *Cluster {
	var settings []string
	children := func(parent string, count int) (paths []string) {
		var names []string
		for i := range count {
			names, paths = append(names, fmt.Sprint("q", i)), append(paths, fmt.Sprint(parent, ".q", i))
			settings = append(settings, paths[i]+".capacity=1w")
		}
		settings = append(settings, parent+".queues="+strings.Join(names, ","))
		return paths
	}
	for _, parent := range children("root", parents) {
		children(parent, leaves)
	}
	return New(t, Properties(settings...))
}

func TestTheCensusCountsEachNodeOnceAndNamesNoUser(t *testing.T) {
	c := New(t, Properties("root.queues=people", "root.people.capacity=1w", "root.people.auto-queue-creation-v2.enabled=true"))
	c.Nodes(2*nodesPerLook+3, 1)
	c.Job("anastasia", "root.people.anastasia", 5, 1)
	c.Schedule()
	c.NodeDied(c.State().Node(1).Spec.GetName())
	c.Must(c.DrainNode(c.State().Node(2).Spec.GetName(), new(int64(60_000))))
	text := scrape(c)
	has(t, text,
		fmt.Sprint(`capstan_nodes{kind="agent",state="schedulable"} `, 2*nodesPerLook+1),
		`capstan_nodes{kind="agent",state="skipped"} 1`, `capstan_nodes{kind="agent",state="draining"} 1`, `capstan_containers 5`,
		`capstan_queue_used{partition="",queue="root.people",resource="memory_bytes"} 5.36870912e+09`, `capstan_queue_apps{queue="root.people",state="active"} 1`)
	if strings.Contains(text, "anastasia") {
		t.Errorf("an auto-created queue is named:\n%s", text)
	}
}

func TestPastTheLimitsTheDeepestQueuesAndTheLastPartitionsAreOmitted(t *testing.T) {
	const parents, leaves, labels = 40, 50, MaxPartitions + 4
	c := tree(t, parents, leaves)
	c.Nodes(1, 8)
	for i := range labels {
		c.Node(fmt.Sprint("labelled", i), Size(8, 8), fmt.Sprint("l", i))
	}
	text := scrape(c)
	if shares := strings.Count(text, "\ncapstan_queue_pending_containers{"); shares != MaxShares {
		t.Errorf("%d queues have series, want %d", shares, MaxShares)
	}
	if roots := strings.Count(text, `queue="root"} `); roots != MaxPartitions {
		t.Errorf("%d partitions have series, want %d", roots, MaxPartitions)
	}
	has(t, text, `capstan_queue_pending_containers{partition="",queue="root.q39"} 0`,
		fmt.Sprint("capstan_queue_series_omitted ", (labels+1-MaxPartitions)+(MaxPartitions+parents+parents*leaves-MaxShares)))
}

func TestAScrapeDoesNotWaitForAStuckScheduler(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	text, _ := pageOf(func(func(*scheduler.Scheduler)) bool { <-stuck; return false }).Render()
	has(t, string(text), "capstan_scheduler_census_missed 1")
}

func TestScrapesPastTheLimitAreTurnedAway(t *testing.T) {
	release, statuses := make(chan struct{}), make(chan int, MaxScrapes+1)
	page := NewPage(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { <-release; return nil, nil }), hclog.NewNullLogger())
	var scrapes sync.WaitGroup
	for range MaxScrapes + 1 {
		scrapes.Go(func() {
			reply := httptest.NewRecorder()
			page.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			statuses <- reply.Code
		})
	}
	if first := <-statuses; first != http.StatusServiceUnavailable {
		t.Errorf("the scrape past the limit got %d", first)
	}
	close(release)
	scrapes.Wait()
	for range MaxScrapes {
		if status := <-statuses; status != http.StatusOK {
			t.Errorf("a scrape within the limit got %d", status)
		}
	}
}

// BenchmarkScrape has 2,000 leaves and 50,000 nodes. It reports the time under the leader's lock, in all and in the longest hold.
func BenchmarkScrape(b *testing.B) {
	c := tree(b, 40, 50)
	c.Nodes(50_000, 64)
	for i := range 2000 {
		c.Job("ana", fmt.Sprintf("root.q%d.q%d", i/50, i%50), 10, 1)
	}
	c.Settle()
	var held, longest, longestSum time.Duration
	var text []byte
	for b.Loop() {
		text, _ = pageOf(func(work func(*scheduler.Scheduler)) bool {
			began := time.Now()
			work(c.Scheduler)
			held, longest = held+time.Since(began), max(longest, time.Since(began))
			return true
		}).Render()
		longestSum, longest = longestSum+longest, 0
	}
	b.ReportMetric(held.Seconds()*1000/float64(b.N), "ms-locked/op")
	b.ReportMetric(longestSum.Seconds()*1000/float64(b.N), "ms-longest-hold/op")
	b.ReportMetric(float64(strings.Count(string(text), "\ncapstan_")), "series")
}
