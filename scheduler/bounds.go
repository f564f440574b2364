package scheduler

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Every field from outside is bounded before it enters the log. docs/limits.md lists these.
const (
	// MaxTasks is the most tasks that one job can have.
	MaxTasks = 1_000_000
	// MaxNodes is the most running nodes of one kind that a cluster can have.
	MaxNodes = 200_000
	// MaxNameLength is the most bytes that a name can have.
	MaxNameLength = 256

	maxRetries              = 100
	maxRuns                 = 5_000_000
	maxCommandBytes         = 256 << 10
	maxMasterCommandBytes   = 256 << 20
	maxAppDiagnostics       = 16 << 10
	maxContainerDiagnostics = 1 << 10
	// maxManagerDiagnostics holds the end of a failed container's stderr, which NodeManagers quote twice.
	maxManagerDiagnostics = 10 << 10
	maxLaunchBytes        = 1 << 20
	maxTags               = 100
	maxYarnBytes          = 64 << 10
	maxURLLength          = 2048
	maxVisits             = 10_000
	maxAsks               = 10_000
	maxNotices            = 10_000
	maxPlaces             = 100_000
	maxBlacklist          = 200_000
	maxPartitions         = 1_000
)

var maxDiagnostics = [state.Kinds]int{maxContainerDiagnostics, maxManagerDiagnostics}

var (
	nodePattern     = ids.NewPattern(`^[A-Za-z0-9][A-Za-z0-9._:-]*$`, 253)
	labelPattern    = ids.NewPattern(`^([A-Za-z0-9][A-Za-z0-9_-]*)?$`, 255)
	rackPattern     = ids.NewPattern(`^[[:graph:]]*$`, 255)
	tagPattern      = ids.NewPattern(`^[[:print:]]*$`, 255)
	resourcePattern = ids.NewPattern(`^[A-Za-z0-9][A-Za-z0-9._/-]*$`, 255)
)

// Clip cuts text to a number of bytes, and leaves it valid UTF-8, as the log requires.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit-len("...")] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

func checkRegistration(r Registration) error {
	switch err := CheckNodeSettings(r); {
	case err != nil:
		return err
	case r.Incarnation == "" || len(r.Incarnation) > MaxNameLength:
		return fmt.Errorf("%w: the incarnation must have 1 to %d bytes", ErrInvalid, MaxNameLength)
	case r.Capacity[resource.MemoryName] <= 0 || r.Capacity[resource.VCoresName] <= 0:
		return fmt.Errorf("%w: node %s must have some memory and vcores", ErrInvalid, r.Name)
	}
	return nil
}

// CheckNodeSettings checks the parts of a registration that an operator writes.
func CheckNodeSettings(r Registration) error {
	switch {
	case !nodePattern.MatchString(r.Name):
		return fmt.Errorf("%w: node name %.80q must be up to 253 letters, digits, dots, colons, hyphens and underscores", ErrInvalid, r.Name)
	case !labelPattern.MatchString(r.Label):
		return fmt.Errorf("%w: label %.80q must be up to 255 letters, digits, hyphens and underscores", ErrInvalid, r.Label)
	case !rackPattern.MatchString(r.Rack):
		return fmt.Errorf("%w: rack %.80q must be up to 255 visible ASCII characters", ErrInvalid, r.Rack)
	}
	return checkAmounts(r.Capacity)
}

func checkAmounts(amounts resource.Amounts) error {
	if len(amounts) > resource.MaxTypes {
		return fmt.Errorf("%w: a cluster can have %d resource types, and this names %d", ErrInvalid, resource.MaxTypes, len(amounts))
	}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if !resourcePattern.MatchString(name) {
			return fmt.Errorf("%w: resource name %.80q must be up to 255 letters, digits, dots, slashes, hyphens and underscores", ErrInvalid, name)
		}
		if amount := amounts[name]; amount < 0 || amount > resource.MaxAmount {
			return fmt.Errorf("%w: %s is %d, and must be from 0 to %d", ErrInvalid, name, amount, int64(resource.MaxAmount))
		}
	}
	return nil
}

func checkSubmission(sub Submission) error {
	if len(sub.Name) > MaxNameLength {
		return fmt.Errorf("%w: the name has %d bytes, and can have %d", ErrInvalid, len(sub.Name), MaxNameLength)
	}
	if sub.Yarn != nil {
		return checkYarnApp(sub)
	} else if sub.Job == nil && sub.Master.Command != nil {
		return checkCommand(sub.Master.Command)
	} else if sub.Job == nil {
		return nil
	}
	switch tasks, retries := uint64(sub.Job.GetTasks()), uint64(sub.Job.GetRetries()); {
	case tasks < 1 || tasks > MaxTasks:
		return fmt.Errorf("%w: a job has 1 to %d tasks, not %d", ErrInvalid, MaxTasks, tasks)
	case retries > maxRetries:
		return fmt.Errorf("%w: a task can have %d retries, not %d", ErrInvalid, maxRetries, retries)
	case tasks*(retries+1) > maxRuns:
		return fmt.Errorf("%w: %d tasks with %d retries could run more than %d times in all; split the job, or retry less", ErrInvalid, tasks, retries, maxRuns)
	}
	return checkCommand(sub.Job.GetCommand())
}

func checkYarnApp(sub Submission) error {
	yarn := sub.Yarn
	switch launch := len(yarn.GetLaunch()); {
	case launch > maxLaunchBytes:
		return fmt.Errorf("%w: the master's launch context has %d bytes, and can have %d; pass large input in files", ErrInvalid, launch, maxLaunchBytes)
	case sub.User == "" || len(sub.User) > MaxNameLength:
		return fmt.Errorf("%w: a user's name must have 1 to %d bytes", ErrInvalid, MaxNameLength)
	case len(yarn.GetTags()) > maxTags || slices.ContainsFunc(yarn.GetTags(), func(tag string) bool { return !tagPattern.MatchString(tag) }):
		return fmt.Errorf("%w: an application can have %d tags, of up to 255 printable ASCII characters each", ErrInvalid, maxTags)
	case proto.Size(yarn)-launch > maxYarnBytes:
		return fmt.Errorf("%w: an application's tags, ACLs and log aggregation context can have %d bytes in all", ErrInvalid, maxYarnBytes)
	case !utf8.ValidString(sub.Name) || slices.ContainsFunc([]string{sub.User, sub.Queue, yarn.GetType(), yarn.GetViewAcl(), yarn.GetModifyAcl(), yarn.GetLabel()},
		func(text string) bool { return !utf8.ValidString(text) }):
		return fmt.Errorf("%w: an application's name, user, queue, type, ACLs and label must be UTF-8", ErrInvalid)
	case len(sub.Master.Places) > maxAsks || slices.ContainsFunc(sub.Master.Places, func(p *logpb.Place) bool { return !rackPattern.MatchString(p.GetName()) }):
		return fmt.Errorf("%w: a master can prefer %d hosts and racks, of up to 255 visible characters each", ErrInvalid, maxAsks)
	}
	return nil
}

func checkCommand(command *modelpb.Command) error {
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case len(command.GetArgv()) == 0 || command.GetArgv()[0] == "":
		return fmt.Errorf("%w: the command is empty", ErrInvalid)
	case proto.Size(command) > maxCommandBytes:
		return fmt.Errorf("%w: the command and its environment have %d bytes, and can have %d; pass large input in a file", ErrInvalid, proto.Size(command), maxCommandBytes)
	case slices.ContainsFunc(command.GetArgv(), hasNUL) || slices.ContainsFunc(command.GetEnv(), hasNUL) || hasNUL(command.GetWorkdir()):
		return fmt.Errorf("%w: the command holds a NUL byte, which no process can be given", ErrInvalid)
	case command.GetWorkdir() != "" && !path.IsAbs(command.GetWorkdir()):
		return fmt.Errorf("%w: workdir %.200q must be an absolute path on the node", ErrInvalid, command.GetWorkdir())
	}
	for _, entry := range command.GetEnv() {
		if strings.IndexByte(entry, '=') < 1 {
			return fmt.Errorf("%w: environment entry %.40q must be KEY=VALUE", ErrInvalid, entry)
		}
	}
	return nil
}
