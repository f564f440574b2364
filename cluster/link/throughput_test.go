package link

import (
	"testing"

	"capstan/proto/apipb"
	"capstan/scheduler/ids"
)

// An instantHost's containers end as they start.
type instantHost struct{ *fixture }

func (h *instantHost) Launch(l Launch)        { h.ReportExit(Exit{ID: l.ID}) }
func (h *instantHost) Forget([]ids.Container) {}

// BenchmarkLaunchAndExit counts both ends of the stream, for each container.
func BenchmarkLaunchAndExit(b *testing.B) {
	const nodes, batch, window = 1_000, 500, 10_000
	host := &instantHost{}
	host.fixture = newFixture(b, nodes, func(o *Options) { o.Host = host })
	s := host.attach()
	s.Send(&apipb.Orders{Index: 1, Specs: specOf("ana")})
	b.ReportAllocs()
	b.ResetTimer()
	for launched, exited := 0, 0; exited < b.N; {
		if launched < b.N && launched-exited < window {
			orders := &apipb.Orders{Index: 1}
			for ; launched < b.N && len(orders.Launches) < batch; launched++ {
				orders.Launches = append(orders.Launches, &apipb.Launch{Node: uint32(launched % nodes), App: 1, Sequence: uint64(launched)})
			}
			s.Send(orders)
			continue
		}
		report := s.News()
		exited += len(report.Exits)
		s.Send(&apipb.Orders{Index: 1, Acknowledged: report.Sequence})
	}
}
