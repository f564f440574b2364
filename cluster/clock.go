package cluster

import (
	"sync/atomic"
	"time"
)

// clock is the cluster's time, in Unix milliseconds. It starts from the wall
// clock, runs on the monotonic one, and jumps forward to any later time in the
// log. So it never goes back, and a step of the wall clock loses no node.
type clock struct {
	started time.Time
	offset  atomic.Int64
	logged  func() int64
}

func newClock(logged func() int64) *clock {
	c := &clock{started: time.Now(), logged: logged}
	c.offset.Store(c.started.UnixMilli())
	return c
}

func (c *clock) now() int64 {
	for {
		logged, offset := c.logged(), c.offset.Load()
		elapsed := time.Since(c.started).Milliseconds()
		if offset+elapsed >= logged {
			return offset + elapsed
		}
		c.offset.CompareAndSwap(offset, logged-elapsed)
	}
}
