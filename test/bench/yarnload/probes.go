package yarnload

import (
	"context"
	"slices"
	"time"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/rpc/wire"
	"capstan/test/hadoop/mimic"
)

// TimeToLaunch submits an application that has a master, and returns how long it took until a node was asked to start that.
func (l *Load) TimeToLaunch(client mimic.Client) (time.Duration, error) {
	var began time.Time
	id, err := client.Submit(l.ctx, func(asked *hadooppb.ApplicationSubmissionContext) {
		asked.Queue, began = &l.plan.Apps[0].Queue, time.Now()
	})
	for err == nil {
		select {
		case launch := <-l.launches:
			if launch.ID.Of() == view.AppOf(id) {
				return launch.At.Sub(began), client.Kill(l.ctx, id)
			}
		case <-l.ctx.Done():
			err = context.Cause(l.ctx)
		}
	}
	return 0, err
}

// Client returns a user's connection.
func (l *Load) Client() mimic.Client { return l.cluster.Client("probe") }

// Grant is one container of a probe: when it was first asked for, and when its grant arrived.
type Grant struct{ Asked, Arrived time.Time }

const probePause = 10 * time.Millisecond

// Probe starts some masters that ask for one container after another, and give each back at once. A grant that nobody waits for is dropped.
func (l *Load) Probe(masters int) (<-chan Grant, error) {
	grants := make(chan Grant, 1000)
	for range masters {
		master, err := l.register(l.plan.Apps[0])
		if err != nil {
			return nil, err
		}
		l.start(func() error { return l.probe(master, grants) })
	}
	return grants, nil
}

func (l *Load) probe(master *mimic.Master, grants chan<- Grant) error {
	request := &hadooppb.AllocateRequest{}
	for id := int64(1); ; id++ {
		if l.sated.Load() {
			return l.giveBack(master, request)
		}
		request.Ask = []*hadooppb.ResourceRequest{mimic.Ask(id, 1, 1024)}
		for asked, granted := time.Now(), false; !granted; wire.Pause(l.ctx, probePause) {
			reply, err := master.Allocate(l.ctx, request)
			if mimic.Forgotten(err) {
				// Its ask was forgotten too.
				request.Ask = []*hadooppb.ResourceRequest{mimic.Ask(id, 1, 1024)}
				reply, err = l.allocate(master, request)
			}
			if err != nil {
				return err
			}
			request = releasing(reply)
			granted = slices.ContainsFunc(reply.GetAllocatedContainers(), func(c *hadooppb.Container) bool { return c.GetAllocationRequestId() == id })
			if granted {
				select {
				case grants <- Grant{asked, time.Now()}:
				default:
				}
			}
		}
	}
}

// giveBack releases a probe's last container, and any that a failover has granted twice.
func (l *Load) giveBack(master *mimic.Master, request *hadooppb.AllocateRequest) error {
	for wire.Pause(l.ctx, probePause) {
		reply, err := l.allocate(master, request)
		if err != nil {
			return err
		}
		request = releasing(reply)
	}
	return nil
}

func releasing(reply *hadooppb.AllocateResponse) *hadooppb.AllocateRequest {
	request := &hadooppb.AllocateRequest{}
	for _, container := range reply.GetAllocatedContainers() {
		request.Release = append(request.Release, container.GetId())
	}
	return request
}
