package site

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

const (
	keyRackMapping = "net.topology.node.switch.mapping.impl"
	keyRackScript  = "net.topology.script.file.name"
	keyRackTable   = "net.topology.table.file.name"

	// DefaultRack is that of every host for which no other is known.
	DefaultRack = "/default-rack"

	hostLife, failureLife = 5 * time.Minute, 10 * time.Second
)

var (
	// hostName leaves out all that a script could take for an option, or a shell for more than a word.
	hostName = ids.NewPattern(`^\w[\w.-]*$`, 253)
	rackName = regexp.MustCompile(`^(/[^\s/\pC\x{FFFD}]+)+$`)
)

// IsHost reports whether text is a host's name or address, and nothing more.
func IsHost(text string) bool { return hostName.MatchString(text) || net.ParseIP(text) != nil }

// A rackFinder takes a host's IP address, or its name if it has none, as Hadoop's mappings do.
// Masters look racks up by themselves, and must get the same.
type rackFinder func(ctx context.Context, host string) (string, error)

type hosts struct {
	ips *cache[string]
	// racks is nil if there is no mapping.
	racks *cache[string]
}

// IP returns a host's address, or "" if it has none.
func (s *Site) IP(ctx context.Context, host string) string {
	if ip := net.ParseIP(host); ip != nil {
		return ip.String()
	} else if !IsHost(host) {
		return ""
	}
	return s.hosts.ips.get(ctx, host)
}

// Rack returns a host's rack.
func (s *Site) Rack(ctx context.Context, host string) string {
	if s.hosts.racks == nil || !IsHost(host) {
		return DefaultRack
	}
	return cmp.Or(s.hosts.racks.get(ctx, cmp.Or(s.IP(ctx, host), host)), DefaultRack)
}

func newHosts(find rackFinder, logger hclog.Logger) *hosts {
	h := &hosts{ips: newCache(lookUpIP)}
	if find != nil {
		h.racks = newCache(func(ctx context.Context, host string) (string, time.Duration) {
			rack, err := find(ctx, host)
			if err != nil {
				logger.Warn("cannot find a host's rack, so it is in "+DefaultRack, "host", host, "error", err)
				return "", failureLife
			}
			return rack, hostLife
		})
	}
	return h
}

// lookUpIP prefers IPv4, as Java does.
func lookUpIP(ctx context.Context, host string) (string, time.Duration) {
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if len(ips) == 0 {
		return "", failureLife
	}
	first := slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
	return ips[max(first, 0)].Unmap().String(), hostLife
}

func (r *reader) readRacks() rackFinder {
	mapping, table := r.Get(keyRackMapping), r.Get(keyRackTable)
	switch {
	case oneOf(mapping, "ScriptBasedMapping"):
		if table.Value != "" {
			r.warn(table, "has no effect, as in Hadoop, unless %s is org.apache.hadoop.net.TableMapping", keyRackMapping)
		}
		return r.readRackScript(r.Get(keyRackScript))
	case !oneOf(mapping, "TableMapping"):
		r.block(mapping, "is %s, but racks come only from a script or a table; set %s to a script that gives the same racks, and remove it", config.Shown(mapping.Value), keyRackScript)
	case table.Value == "":
		r.warn(mapping, "asks for a table, but there is none, so every node is in %s; set %s", DefaultRack, keyRackTable)
	default:
		return r.readRackTable(table)
	}
	return nil
}

func (r *reader) readRackScript(s config.Setting) rackFinder {
	if s.Value == "" {
		return nil
	}
	script, err := exec.LookPath(s.Path())
	if err != nil && !strings.Contains(s.Value, "/") {
		script, err = exec.LookPath(s.Value)
	}
	if err != nil {
		r.block(s, "names a script that cannot be run (%v); put it on every server, executable, or remove the key", err)
	}
	return func(ctx context.Context, host string) (string, error) {
		printed, err := output(ctx, script, host)
		if err != nil {
			return "", fmt.Errorf("%s: %w", script, err)
		}
		return parseRack(strings.TrimSpace(printed))
	}
}

func (r *reader) readRackTable(s config.Setting) rackFinder {
	racks, named := map[string]string{}, false
	warn := func(place, format string, args ...any) {
		r.Warnings = withFinding(r.Warnings, place+": "+fmt.Sprintf(format, args...))
	}
	err := r.EachLine(s, func(place string, words []string) {
		rack, err := parseRack(words[len(words)-1])
		switch {
		case len(words) != 2 || !IsHost(words[0]):
			warn(place, "this line has no effect; give an IP address, a space and a rack")
		case err != nil:
			warn(place, "this line has no effect: %v", err)
		default:
			if !named && net.ParseIP(words[0]) == nil {
				named = true
				warn(place, "%s and other names match only hosts that do not resolve, as in Hadoop; list IP addresses", words[0])
			}
			racks[words[0]] = rack
		}
	})
	if err != nil {
		r.block(s, "names a table that cannot be used (%v); put it on every server, or remove %s", err, keyRackMapping)
	}
	return func(_ context.Context, host string) (string, error) { return racks[host], nil }
}

func parseRack(text string) (string, error) {
	rack := strings.TrimSuffix(text, "/")
	if len(rack) > 255 || !rackName.MatchString(rack) {
		return "", fmt.Errorf("%s is not a rack; write one like /dc1/rack2", config.Shown(text))
	}
	return rack, nil
}
