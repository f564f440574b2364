package cluster

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"capstan/rpc/wire"
	"capstan/scheduler/config"
)

const (
	driftInterval = 5 * time.Second
	// maxDriftKeys keeps the warning to one readable line.
	maxDriftKeys = 8
)

// watchFiles warns when the Hadoop folder differs from the live configuration, since
// the next refresh that reaches this replica would commit whatever the folder says.
func (r *replica) watchFiles() {
	var last drift
	for r.Site != nil && wire.Pause(r.ctx, driftInterval) {
		live := r.fsm.LiveConfig()
		// Until it hears from a leader, a replica that has restarted has only its snapshot.
		if live == nil || r.raft.CommitIndex() == 0 {
			continue
		}
		source, err := r.Site.Source()
		found := findDrift(source, err, live.GetConfig().GetProperties())
		switch found {
		case last:
		case drift{}:
			r.Logger.Info("the configuration files match the live configuration again")
		default:
			r.Logger.Warn("the configuration files differ from the live configuration; commit them with `yarn rmadmin` or `capstan config apply`, or take the live one from `capstan config show`",
				"version", live.GetVersion(), "difference", found.summary)
		}
		last = found
	}
}

// A drift is equal to another if it is the same difference. The zero value is none.
type drift struct {
	summary string
	values  [sha256.Size]byte
}

func findDrift(files *config.Source, unreadable error, live config.Properties) drift {
	if unreadable != nil {
		return drift{summary: unreadable.Error()}
	}
	keys := files.Properties.Differences(live)
	if len(keys) == 0 {
		return drift{}
	}
	var values []byte
	for _, key := range keys {
		values = fmt.Appendf(values, "%q%q%q", key, files.Properties[key], live[key])
	}
	if len(keys) > maxDriftKeys {
		keys = append(keys[:maxDriftKeys], fmt.Sprintf("and %d more", len(keys)-maxDriftKeys))
	}
	return drift{strings.Join(keys, ", "), sha256.Sum256(values)}
}
