package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"capstan/proto/apipb"
	"capstan/scheduler/ids"
)

// A receiver carries out a stream's orders.
type receiver struct {
	*stream
	specs map[uint32]*apipb.LaunchSpec
	// begun is set once the stream has brought orders.
	begun bool
	// Reused from one message to the next.
	launches  []Launch
	forgotten []ids.Container
}

func newReceiver(s *stream) *receiver {
	return &receiver{stream: s, specs: map[uint32]*apipb.LaunchSpec{}}
}

// run returns when the stream has ended or has to. Answers to log queries go on until ctx ends.
func (r *receiver) run(ctx context.Context) error {
	for !r.departure.isCommitted(leftForGood) {
		orders, err := r.call.Recv()
		if err != nil {
			return err
		}
		if err := r.obey(orders); err != nil {
			return err
		}
		for _, query := range orders.GetLogQueries() {
			r.answerLater(ctx, query)
		}
	}
	return nil
}

func (r *receiver) obey(orders *apipb.Orders) error {
	at := Position{Cluster: orders.GetCluster(), Epoch: orders.GetEpoch(), Index: orders.GetIndex()}
	if r.fatal = r.advance(at); r.fatal != nil {
		return r.fatal
	}
	if interval := time.Duration(orders.GetHeartbeatMs()) * time.Millisecond; interval > 0 && interval != r.heartbeatInterval() {
		r.heartbeat.Store(int64(interval))
		r.wakeSender()
	}
	if orders.GetForgetSpecs() {
		clear(r.specs)
	}
	for _, spec := range orders.GetSpecs() {
		r.specs[spec.GetApp()] = spec
	}
	if err := r.resize(orders.GetResizes()); err != nil {
		return err
	}
	if !at.before(r.position) {
		if err := r.launch(orders.GetLaunches()); err != nil {
			return err
		}
		if err := r.kill(orders.GetKills()); err != nil {
			return err
		}
	}
	// Last, so that a launch beside the acknowledgement of its exit is known for a repeat.
	r.acknowledge(orders.GetAcknowledged())
	return nil
}

func (r *receiver) advance(to Position) error {
	if to.Cluster == 0 {
		return nil
	}
	if own := r.position.Cluster; own != 0 && own != to.Cluster {
		return fmt.Errorf("%w: this node belongs to cluster %d, but reached cluster %d; check the server addresses, or use an empty data directory",
			ErrRefused, own, to.Cluster)
	}
	if r.position.Cluster != 0 && !r.position.before(to) {
		return nil
	}
	r.position = to
	return r.host.Advance(to)
}

// resize obeys stale orders too, since a capacity lasts only as long as its stream. Those of
// the last stream end with the first orders of this one, so that one which is repeated has no gap.
func (r *receiver) resize(orders []*apipb.Resize) error {
	if slices.ContainsFunc(orders, func(order *apipb.Resize) bool { return !r.isHandle(order.GetNode()) }) {
		return errors.New("a resize names no registered node")
	}
	var lapsed map[uint32]bool
	if !r.begun {
		r.begun, lapsed, r.resized = true, r.resized, map[uint32]bool{}
	}
	for _, order := range orders {
		delete(lapsed, order.GetNode())
		r.resized[order.GetNode()] = true
		r.host.Resize(order.GetNode(), order.GetCapacity())
	}
	for node := range lapsed {
		r.host.Resize(node, r.nodes[node].GetCapacity())
	}
	return nil
}

// launch starts nothing if an order makes no sense. The next stream brings them all again.
func (r *receiver) launch(orders []*apipb.Launch) error {
	r.launches = r.launches[:0]
	for _, order := range orders {
		launch := Launch{
			Node: order.GetNode(),
			ID:   ids.Container{App: order.GetApp(), Attempt: order.GetAttempt(), Sequence: order.GetSequence()},
			Task: order.GetTask(),
			Spec: order.GetSpec(),
		}
		if launch.Spec == nil {
			launch.Spec = r.specs[launch.ID.App]
		}
		if launch.Spec == nil || !r.isHandle(launch.Node) {
			return fmt.Errorf("the launch of %s lacks its spec or a registered node", launch.ID.Name(r.position.Cluster))
		}
		r.launches = append(r.launches, launch)
	}
	for _, launch := range r.ledger.admit(r.launches) {
		r.host.Launch(launch)
	}
	return nil
}

func (r *receiver) kill(orders []*apipb.Kill) error {
	for _, order := range orders {
		id := ids.FromProto(order.GetId())
		if !r.isHandle(order.GetNode()) {
			return fmt.Errorf("the kill of %s names no registered node", id.Name(r.position.Cluster))
		}
		if r.ledger.condemn(order.GetNode(), id) {
			r.host.Kill(order.GetNode(), id)
		} else {
			r.wakeSender()
		}
	}
	return nil
}

func (r *receiver) acknowledge(sequence uint64) {
	if sequence == 0 {
		return
	}
	if !r.accepted {
		r.accepted, r.everAttached = true, true
		r.outage.end()
		r.logger.Info("attached to the leader", "cluster", r.position.Cluster)
	}
	committed := r.redeem(sequence)
	if committed.registers {
		r.wakeSender()
	}
	if r.forgotten = r.ledger.settle(committed.exits, r.forgotten[:0]); len(r.forgotten) > 0 {
		r.host.Forget(r.forgotten)
	}
	r.departure.commit(committed.departure)
}

func (l *Link) isHandle(node uint32) bool { return uint64(node) < uint64(len(l.nodes)) }
