package plan

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// ErrShares marks a result whose counts are right.
var ErrShares = errors.New("wrong shares")

const (
	// shareTolerance is how much of all usage may be in the wrong queue.
	shareTolerance = 0.05
	// mostQueues is the size of the widest level that is checked. With more, a queue's share is a handful of containers.
	mostQueues = 100
)

func (s *Size) add(more Size, times int64) {
	s.MemoryMB, s.VCores, s.GPUs = s.MemoryMB+times*more.MemoryMB, s.VCores+times*more.VCores, s.GPUs+times*more.GPUs
}

// checkShares compares usage with capacity at each level of the tree.
func (p *Plan) checkShares(heldByApp []int64) error {
	due, levels := map[string]float64{"root": 1}, map[int][]string{}
	for _, q := range p.Queues {
		depth := strings.Count(q.Path, ".")
		due[q.Path], levels[depth] = due[q.Path[:strings.LastIndex(q.Path, ".")]]*q.Percent/100, append(levels[depth], q.Path)
	}
	for depth := 1; p.EqualDemand && depth <= len(levels) && len(levels[depth]) <= mostQueues; depth++ {
		var total, misplaced float64
		usage := map[string]float64{}
		for _, queue := range levels[depth] {
			usage[queue] = p.usage(queue, heldByApp)
			total += usage[queue]
		}
		for queue, used := range usage {
			misplaced += math.Abs(used/total-due[queue]) / 2
		}
		if !(misplaced <= shareTolerance) {
			return fmt.Errorf("%w: %.1f%% of the usage is in the wrong queue, at level %d", ErrShares, 100*misplaced, depth)
		}
	}
	return nil
}

// usage is a queue's dominant share of each label, summed in proportion to the labels' memory.
func (p *Plan) usage(queue string, heldByApp []int64) (sum float64) {
	for label := range p.WindowMB {
		var total, held Size
		for _, node := range p.Nodes {
			if node.Label == label {
				total.add(node.Size, 1)
			}
		}
		for at, app := range p.Apps {
			if app.Label == label && strings.HasPrefix(app.Queue+".", queue+".") {
				held.add(app.Size, heldByApp[at])
			}
		}
		part := func(held, total int64) float64 { return float64(held) / float64(max(total, 1)) }
		sum += float64(total.MemoryMB) * max(part(held.MemoryMB, total.MemoryMB), part(held.VCores, total.VCores), part(held.GPUs, total.GPUs))
	}
	return sum
}
