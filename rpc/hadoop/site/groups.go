package site

import (
	"cmp"
	"context"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

const (
	keyGroupMapping = "hadoop.security.group.mapping"
	keyStaticGroups = "hadoop.user.group.static.mapping.overrides"
	keyGroupLife    = "hadoop.security.groups.cache.secs"
	keyNoGroupsLife = "hadoop.security.groups.negative-cache.secs"

	maxGroups = 1024
)

// accountName leaves out options, and the numbers that id would take for a uid.
var accountName = ids.NewPattern(`^[\pN.]*[\pL_][\pL\pN._@$\\-]*$`, 256)

type groups struct {
	static map[string][]string
	// system is nil if the operating system is not asked.
	system *cache[[]string]
}

// Groups returns a user's groups, the primary one first, or none if they cannot be found in time.
func (s *Site) Groups(ctx context.Context, user string) []string {
	g := s.groups.Load()
	found, overridden := g.static[user]
	if !overridden && g.system != nil && accountName.MatchString(user) {
		found = g.system.get(ctx, user)
	}
	return slices.Clone(found)
}

// RefreshGroups reads the folder's settings for groups again, and forgets what it has looked up.
func (s *Site) RefreshGroups() error {
	r, err := read(s.folder)
	if err != nil {
		return err
	}
	groups := r.readGroups()
	if err := r.Err(); err != nil {
		return err
	}
	s.groups.Store(groups)
	return nil
}

func (r *reader) readGroups() *groups {
	g := &groups{static: r.readStaticGroups()}
	life, negativeLife := r.seconds(keyGroupLife, 300), r.seconds(keyNoGroupsLife, 30)
	switch mapping := r.Get(keyGroupMapping); {
	case oneOf(mapping, "JniBasedUnixGroupsMappingWithFallback", "JniBasedUnixGroupsMapping", "ShellBasedUnixGroupsMapping"):
		g.system = newCache(func(ctx context.Context, name string) ([]string, time.Duration) {
			if found := systemGroups(ctx, name); len(found) > 0 {
				return slices.Clone(found[:min(len(found), maxGroups)]), life
			}
			return nil, negativeLife
		})
	case !oneOf(mapping, "NullGroupsMapping"):
		r.block(mapping, "is %s, but groups come only from the servers' operating system and %s; have the servers' hosts know them, as SSSD does for LDAP, and remove it",
			config.Shown(mapping.Value), keyStaticGroups)
	}
	return g
}

func (r *reader) readStaticGroups() map[string][]string {
	static, s := map[string][]string{}, r.Get(keyStaticGroups)
	for item := range strings.SplitSeq(cmp.Or(s.Value, "dr.who="), ";") {
		name, list, _ := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); strings.Contains(list, "=") || name == "" && list != "" {
			r.block(s, "holds %s; write it like ann=eng,ops;bob=", config.Shown(item))
		} else if name != "" {
			static[name] = config.Setting{Value: list}.Items()
		}
	}
	return static
}

func (r *reader) seconds(key string, fallback int) time.Duration {
	s := r.Get(key)
	seconds, err := strconv.ParseInt(cmp.Or(s.Value, strconv.Itoa(fallback)), 10, 32)
	if err != nil {
		r.block(s, "is %s; give whole seconds", config.Shown(s.Value))
	}
	return time.Duration(seconds) * time.Second
}

// systemGroups asks id, since a binary without cgo sees only /etc/group, and not a directory service.
func systemGroups(ctx context.Context, name string) []string {
	// It also fails when one group has no name, and still prints them all. With -z, names may hold spaces.
	printed, _ := output(ctx, "id", "-Gnz", "--", name)
	if ctx.Err() != nil {
		return nil
	}
	if printed != "" {
		return strings.Split(strings.TrimSuffix(printed, "\x00"), "\x00")
	}
	return libraryGroups(name)
}

// libraryGroups serves where id is missing, or is not GNU's.
func libraryGroups(name string) (names []string) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	others, _ := account.GroupIds() // the primary group is still known
	for _, id := range append([]string{account.Gid}, others...) {
		if group, err := user.LookupGroupId(id); err == nil && !slices.Contains(names, group.Name) {
			names = append(names, group.Name)
		}
	}
	return names
}
