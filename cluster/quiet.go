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

// Info thins out a campaign that cannot be won, which would push the cause of a lost quorum out of a support bundle's log.
func (q quietLogger) Info(message string, args ...any) {
	switch message {
	case "entering candidate state", "pre-vote campaign failed, waiting for election timeout":
		q.sometimes(hclog.Info, message, args)
	default:
		q.Logger.Info(message, args...)
	}
}

func (q quietLogger) sometimes(level hclog.Level, message string, args []any) {
	if last, logged := q.last.Load(message); !logged || time.Since(last.(time.Time)) >= repeatInterval {
		q.last.Store(message, time.Now())
		q.Log(level, message, args...)
	}
}
