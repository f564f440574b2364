package diagnostics

import (
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"capstan/proto/logpb"
)

func TestTheLogKeepsItsNewestLinesWithoutSecrets(t *testing.T) {
	var own strings.Builder
	sources := Sources{Log: &Recent{}, Seed: map[string]string{"yarn.store.password": "hunter2"}, Config: func() *logpb.ConfigVersion { return nil }}
	logger := sources.Log.Tee(hclog.New(&hclog.LoggerOptions{Name: "s1", Output: &own})).Named("scheduler")
	logger.Info("oldest")
	for range keptLines {
		logger.Info(strings.Repeat("x", 2*maxLine))
	}
	logger.Error("the scheduler panicked", "panic", "env API_KEY=planted", "stack", "leader.go:1")
	logger.StandardLogger(&hclog.StandardLoggerOptions{}).Print(`cannot read "hunter2"`)
	kept := sources.log()
	for part, want := range map[string]bool{"oldest": false, "planted": false, "hunter2": false, "s1.scheduler: the scheduler panicked": true, "leader.go:1": true, "cannot read": true} {
		if strings.Contains(kept, part) != want || !strings.Contains(own.String(), part) {
			t.Errorf("%q: want it in the server's own log, and in the bundle %t", part, want)
		}
	}
	if len(kept) > keptLines*(maxLine+4) {
		t.Errorf("%d bytes are kept", len(kept))
	}
}
