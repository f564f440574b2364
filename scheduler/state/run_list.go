package state

import (
	"slices"
	"unsafe"

	"capstan/proto/modelpb"
)

const chunkRuns = 512

// RunList only grows. It is kept in chunks, so that clones can share those whose runs have all ended.
type RunList struct {
	chunks []runChunk
	length int
}

// A runChunk is folded once its runs have all ended alike, one task after another. It then keeps only the first, and each one's node.
type runChunk struct {
	runs  []Run
	nodes []uint32
	ended int
}

// Len counts the runs.
func (l *RunList) Len() int { return l.length }

// At returns the run at a position.
func (l *RunList) At(at int32) Run {
	chunk, offset := &l.chunks[at/chunkRuns], int(at%chunkRuns)
	if chunk.nodes == nil {
		return chunk.runs[offset]
	}
	return chunk.runs[0].later(offset, chunk.nodes[offset])
}

// later returns what a folded chunk has at an offset from its first run.
func (r Run) later(offset int, node uint32) Run {
	r.Sequence, r.Task, r.Node = r.Sequence+uint64(offset), r.Task+uint32(offset), node
	return r
}

// Bytes is about how much memory the list takes.
func (l *RunList) Bytes() (bytes int) {
	for i := range l.chunks {
		bytes += len(l.chunks[i].runs)*int(unsafe.Sizeof(Run{})) + len(l.chunks[i].nodes)*int(unsafe.Sizeof(uint32(0)))
	}
	return bytes
}

func (l *RunList) add(run Run) {
	if l.length%chunkRuns == 0 {
		l.chunks = append(l.chunks, runChunk{})
		if len(l.chunks) > 1 {
			// Most apps are small, but one that has filled a chunk may well fill the next.
			l.chunks[len(l.chunks)-1].runs = make([]Run, 0, chunkRuns)
		}
	}
	last := &l.chunks[len(l.chunks)-1]
	last.runs, l.length = append(last.runs, run), l.length+1
}

// end is the only change to a run, and is made once.
func (l *RunList) end(at int32, outcome modelpb.RunState, exitStatus int32) {
	chunk := &l.chunks[at/chunkRuns]
	run := &chunk.runs[at%chunkRuns]
	if run.State, run.ExitStatus = outcome, exitStatus; outcome == modelpb.RunState_RUN_STATE_FAILED {
		run.Failures++
	}
	if chunk.ended++; chunk.ended == chunkRuns {
		chunk.fold()
	}
}

func (c *runChunk) fold() {
	nodes := make([]uint32, len(c.runs))
	for offset, run := range c.runs {
		if nodes[offset] = run.Node; run != c.runs[0].later(offset, run.Node) {
			return
		}
	}
	c.runs, c.nodes = []Run{c.runs[0]}, nodes
}

func (l *RunList) clone() RunList {
	chunks := slices.Clone(l.chunks)
	for i := range chunks {
		if chunks[i].ended < chunkRuns {
			chunks[i].runs = slices.Clone(chunks[i].runs)
		}
	}
	return RunList{chunks, l.length}
}

// TaskList gives, for each task that has started, the position of its newest run.
type TaskList struct {
	chunks []taskChunk
	length int
}

// A taskChunk lists its positions only if they do not simply count up from the first.
type taskChunk struct {
	first     int32
	positions *[chunkRuns]int32
}

// Len counts the tasks.
func (l *TaskList) Len() int { return l.length }

// At returns the position of a task's newest run.
func (l *TaskList) At(task uint32) int32 {
	chunk := &l.chunks[task/chunkRuns]
	if chunk.positions == nil {
		return chunk.first + int32(task%chunkRuns)
	}
	return chunk.positions[task%chunkRuns]
}

// set takes a task that has started, or the next.
func (l *TaskList) set(task uint32, at int32) {
	if l.length = max(l.length, int(task)+1); int(task) == len(l.chunks)*chunkRuns {
		l.chunks = append(l.chunks, taskChunk{first: at})
	}
	if l.At(task) == at {
		return
	}
	chunk := &l.chunks[task/chunkRuns]
	if chunk.positions == nil {
		chunk.positions = new([chunkRuns]int32)
		for offset := range chunk.positions {
			chunk.positions[offset] = chunk.first + int32(offset)
		}
	}
	chunk.positions[task%chunkRuns] = at
}

func (l *TaskList) clone() TaskList {
	chunks := slices.Clone(l.chunks)
	for i, chunk := range chunks {
		if chunk.positions != nil {
			chunks[i].positions = new(*chunk.positions)
		}
	}
	return TaskList{chunks, l.length}
}
