package cluster

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// repeatInterval is how often the same trouble may be logged.
const repeatInterval = 10 * time.Second

// quiet logs each kind of trouble only now and then. Raft reports a peer that is down many times a second.
func quiet(logger hclog.Logger) hclog.Logger { return quietLogger{Logger: logger, last: &sync.Map{}} }

type quietLogger struct {
	hclog.Logger
	last *sync.Map // from a message to when it was last logged
}

func (q quietLogger) Warn(message string, args ...any)  { q.sometimes(hclog.Warn, message, args) }
func (q quietLogger) Error(message string, args ...any) { q.sometimes(hclog.Error, message, args) }

func (q quietLogger) sometimes(level hclog.Level, message string, args []any) {
	if last, logged := q.last.Load(message); !logged || time.Since(last.(time.Time)) >= repeatInterval {
		q.last.Store(message, time.Now())
		q.Log(level, message, args...)
	}
}
