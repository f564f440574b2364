package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const directoryWait = 30 * time.Second

// errRefusedUser marks a user whose tasks would fail on this node however often they were tried.
var errRefusedUser = errors.New("cannot run as user")

// An account is the user that a task runs as.
type account struct {
	name, home string
	// credential is nil for the agent's own user.
	credential *syscall.Credential
}

func taskAccount(ctx context.Context, name string, sameUser bool) (account, error) {
	if sameUser {
		return ownAccount(), nil
	}
	entry, groups, err := lookUp(ctx, name)
	if err != nil {
		return account{}, err
	}
	var numbers []uint32
	for _, text := range append([]string{entry.Uid, entry.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return account{}, fmt.Errorf("%w %q: the node gives it the id %q, which is no number", errRefusedUser, name, text)
		}
		numbers = append(numbers, uint32(id))
	}
	if numbers[0] == 0 {
		return account{}, fmt.Errorf("%w %q: tasks never run as root (uid 0); submit the job as another user", errRefusedUser, name)
	}
	credential := &syscall.Credential{Uid: numbers[0], Gid: numbers[1], Groups: numbers[2:]}
	return account{name: name, home: entry.HomeDir, credential: credential}, nil
}

func ownAccount() account {
	uid := strconv.Itoa(os.Geteuid())
	if entry, err := user.LookupId(uid); err == nil {
		return account{name: entry.Username, home: entry.HomeDir}
	}
	// An image may be run under a uid that it has no entry for.
	return account{name: cmp.Or(os.Getenv("USER"), uid), home: cmp.Or(os.Getenv("HOME"), "/")}
}

func lookUp(ctx context.Context, name string) (entry *user.User, groups []string, err error) {
	entry, err = user.Lookup(name)
	if errors.As(err, new(user.UnknownUserError)) {
		return askDirectory(ctx, name)
	} else if err != nil {
		return nil, nil, err
	}
	groups, err = entry.GroupIds()
	return entry, groups, err
}

// askDirectory finds users in LDAP and the like, which a binary built without cgo does not see.
func askDirectory(ctx context.Context, name string) (*user.User, []string, error) {
	ctx, cancel := context.WithTimeout(ctx, directoryWait)
	defer cancel()
	line, err := exec.CommandContext(ctx, "getent", "passwd", "--", name).Output()
	if ctx.Err() != nil {
		return nil, nil, fmt.Errorf("looking up user %q: %w", name, ctx.Err())
	}
	// The name is compared because getent takes digits for a uid.
	fields := strings.Split(strings.TrimSpace(string(line)), ":")
	if err != nil || len(fields) != 7 || fields[0] != name {
		return nil, nil, fmt.Errorf("%w %q: this node has no such user; create it there", errRefusedUser, name)
	}
	groups, err := exec.CommandContext(ctx, "id", "-G", "--", name).Output()
	if err != nil {
		return nil, nil, fmt.Errorf("looking up the groups of user %q: %w", name, err)
	}
	return &user.User{Username: name, Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, strings.Fields(string(groups)), nil
}
