// Package yarnload puts a plan's load on anything that speaks YARN's protocols, Capstan or a stock ResourceManager.
//
// Its nodes and masters make every call that real ones make of the ResourceManager. Masters are
// unmanaged, and hand their containers to the nodes without a call. Start with load.go.
package yarnload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"capstan/proto/hadooppb"
	"capstan/rpc/wire"
	"capstan/scheduler/ids"
	"capstan/test/bench/plan"
	"capstan/test/hadoop/mimic"
)

// Load is a plan's nodes, and the masters that have been started on them.
type Load struct {
	cluster *mimic.Cluster
	plan    *plan.Plan
	// ctx ends with the first failure of any node or master.
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup

	nodes    []*mimic.Node
	position map[string]int32
	launches chan mimic.Launch

	// sated makes the masters ask for nothing more.
	sated atomic.Bool
	// completed counts the containers whose end their master has heard of.
	completed atomic.Int64

	mu sync.Mutex
	// answered is when each master last had an answer.
	answered []time.Time
	// granted counts each app's containers.
	granted []int64
	books   *plan.Books[ids.Stamped]
}

func resourceOf(size plan.Size) *hadooppb.Resource {
	return &hadooppb.Resource{Memory: &size.MemoryMB, VirtualCores: new(int32(size.VCores))}
}

// With registers a plan's nodes at the ResourceManagers of a configuration folder, and runs work. The plan has neither labels nor GPUs.
func With(ctx context.Context, folder string, p *plan.Plan, work func(context.Context, *Load) error) (err error) {
	l := &Load{plan: p, position: map[string]int32{}, launches: make(chan mimic.Launch, 1000), books: plan.NewBooks[ids.Stamped](p), granted: make([]int64, len(p.Apps)), answered: make([]time.Time, len(p.Apps))}
	if l.cluster, err = mimic.Read(folder); err != nil {
		return err
	}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	defer l.running.Wait()
	defer l.fail(nil)
	if err = l.startNodes(); err == nil {
		err = work(l.ctx, l)
	}
	return cmp.Or(context.Cause(l.ctx), err)
}

func (l *Load) start(work func() error) {
	l.running.Go(func() {
		if err := work(); err != nil {
			l.fail(err)
		}
	})
}

func (l *Load) startNodes() error {
	for i, described := range l.plan.Nodes {
		node, err := l.cluster.Node(fmt.Sprintf("127.1.%d.%d", i/250, i%250+1), resourceOf(described.Size), l.launches)
		if err != nil {
			return err
		}
		l.nodes, l.position[node.ID.GetHost()] = append(l.nodes, node), int32(i)
		l.start(func() error {
			// Real nodes do not beat in step.
			wire.Pause(l.ctx, 3*time.Second*time.Duration(i)/time.Duration(len(l.plan.Nodes)))
			return node.Run(l.ctx)
		})
	}
	return plan.Await(l.ctx, "the nodes to register", func() (bool, error) {
		nodes, _, err := l.count()
		return nodes == len(l.nodes), err
	})
}

// count asks the ResourceManager for its running nodes, and their containers.
func (l *Load) count() (nodes int, containers int64, err error) {
	client, reply := l.cluster.Client("user0"), &hadooppb.GetClusterNodesResponse{}
	defer client.Close()
	err = client.Call(l.ctx, "getClusterNodes", &hadooppb.GetClusterNodesRequest{NodeStates: []hadooppb.NodeState{hadooppb.NodeState_NS_RUNNING}}, reply)
	for _, node := range reply.GetNodeReports() {
		containers += int64(node.GetNumContainers())
	}
	return len(reply.GetNodeReports()), containers, err
}

func (l *Load) look(at func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at()
}

// AwaitHeld waits until the masters have been granted some containers.
func (l *Load) AwaitHeld(count int64) error {
	return plan.Await(l.ctx, fmt.Sprint(count, " containers"), func() (bool, error) { return l.Granted() >= count, nil })
}

// Granted counts the containers that the masters have been granted so far.
func (l *Load) Granted() (count int64) {
	l.look(func() { count = l.books.Granted })
	return count
}

// AwaitCalls waits until every master and node has had another answer, as after a failover.
func (l *Load) AwaitCalls() error {
	since := time.Now()
	return plan.Await(l.ctx, "every master and node to be answered", func() (all bool, _ error) {
		l.look(func() { all = !slices.ContainsFunc(l.answered, since.After) })
		return all && !slices.ContainsFunc(l.nodes, func(n *mimic.Node) bool { return since.After(n.Seen().Answered) }), nil
	})
}

// AwaitFilled waits until containers are released as fast as they are granted.
func (l *Load) AwaitFilled() error {
	return plan.Await(l.ctx, "the windows to fill", func() (filled bool, _ error) {
		l.look(func() { filled = l.books.Filled() })
		return filled, nil
	})
}

// Measure counts the containers that were granted, reported as ended by their nodes, and reported in turn to their masters. It ends the demand.
func (l *Load) Measure() (result plan.Result, err error) {
	// Grants come in waves that are larger than a window. All are held equally long, so their sum shows the shares better.
	var granted []int64
	result = l.plan.Time(l.ctx, func() int64 {
		l.look(func() { granted, l.granted = l.granted, make([]int64, len(l.granted)) })
		return l.completed.Load()
	})
	result.HeldByApp = granted
	err = l.Settle(&result)
	// The books free a container's room as it ends, and the ResourceManager must wait for its node's word.
	for at, node := range l.nodes {
		if node.Seen().PeakUnreportedMB > l.plan.Nodes[at].MemoryMB {
			result.OverCommits++
		}
	}
	return result, err
}

// Settle ends the demand, and fills in the counts once the masters, the nodes and the ResourceManager agree on them.
func (l *Load) Settle(result *plan.Result) error {
	l.sated.Store(true)
	return plan.Await(l.ctx, "the counts to agree", func() (agree bool, err error) {
		_, result.Counted, err = l.count()
		l.look(func() {
			result.Held, result.OverCommits = l.books.Granted-l.completed.Load(), l.books.OverCommits
			agree = result.Held == result.Counted && l.books.Released == l.completed.Load()
		})
		return agree, err
	})
}
