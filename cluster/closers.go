package cluster

import (
	"errors"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
)

// closers undoes the steps of a start, last first.
type closers []func() error

func (c *closers) add(undo func() error) { *c = append(*c, undo) }

func (c *closers) closeWithin(limit time.Duration, logger hclog.Logger) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, undo := range slices.Backward(*c) {
			if err := undo(); err != nil && !errors.Is(err, net.ErrClosed) {
				logger.Warn("while stopping", "error", err)
			}
		}
	}()
	select {
	case <-done:
	case <-time.After(limit):
		logger.Error("gave up waiting for a clean stop", "after", limit)
	}
}
