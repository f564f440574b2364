package scheduler

import (
	"path"
	"strings"
)

const defaultNameLength = 60

// DefaultName names a job after its program. Every user sees that, and it stays in the audit trail. So it has
// only the first word of a command line that was quoted whole, and only the name of a leading KEY=VALUE.
func DefaultName(program string) string {
	word := strings.TrimSpace(program)
	if end := strings.IndexAny(word, "= \t\r\n"); end >= 0 {
		word = word[:end]
	}
	return Clip(path.Base(word), defaultNameLength)
}
