package site

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"capstan/scheduler/config"
)

// The keys that say which ResourceManagers there are.
const (
	KeyHA       = rm + "ha.enabled"
	KeyIDs      = rm + "ha.rm-ids"
	keyID       = rm + "ha.id"
	keyHostname = rm + "hostname"
	keyBindHost = rm + "bind-host"

	anyHost = "0.0.0.0"
	maxIDs  = 64
)

// AddressKeys name the client, master, tracker, admin and web address. With HA, a dot and an rm-id follow.
var AddressKeys = [...]string{rm + "address", rm + "scheduler.address", rm + "resource-tracker.address", rm + "admin.address", rm + "webapp.address"}

var defaultPorts = [len(AddressKeys)]string{"8032", "8030", "8031", "8033", "8088"}

// PlacesManagers reports whether a key says which ResourceManagers there are, or where.
func PlacesManagers(key string) bool {
	return slices.ContainsFunc(append([]string{KeyHA, KeyIDs, keyID, keyHostname, keyBindHost}, AddressKeys[:]...), func(start string) bool {
		return key == start || strings.HasPrefix(key, start+".")
	})
}

type address struct{ host, port string }

// A manager is one ResourceManager of the folder, with its addresses in the order of AddressKeys.
type manager struct {
	id        string
	addresses [len(AddressKeys)]address
}

func (r *reader) readManagers() []manager {
	if !r.isTrue(KeyHA) {
		r.warn(r.Get(KeyHA), "is not true, so clients and NodeManagers know one server, and stop when it does; set it, and list every replica in %s", KeyIDs)
		return []manager{r.readManager("")}
	}
	ids := r.Get(KeyIDs).Items()
	if len(ids) == 0 || len(ids) > maxIDs || len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids) {
		r.block(r.Get(KeyIDs), "must list each replica once, as in rm1,rm2,rm3, since %s is true", KeyHA)
		return nil
	}
	var managers []manager
	for _, id := range ids {
		managers = append(managers, r.readManager(id))
	}
	return managers
}

func (r *reader) readManager(id string) manager {
	m, suffix := manager{id: id}, ""
	if id != "" {
		suffix = "." + id
	}
	hostname := r.Get(keyHostname + suffix)
	for i, key := range AddressKeys {
		s := r.Get(key + suffix)
		if s.Value == "" {
			s = hostname
		}
		if s.Value == "" && id != "" {
			r.block(hostname, "is not set; set it to that replica's host, or set all five of its addresses")
			continue
		}
		// Hadoop's defaults define this variable where the folder does not.
		text := strings.ReplaceAll(cmp.Or(s.Value, anyHost), "${"+keyHostname+"}", anyHost)
		var valid bool
		if m.addresses[i], valid = parseAddress(text, defaultPorts[i]); !valid {
			r.block(s, "is %s; give a host, or host:port", config.Shown(s.Value))
		} else if slices.Contains(m.addresses[:i], m.addresses[i]) && m.addresses[i].port != "0" {
			r.block(s, "gives two services the address %s; give each its own port", config.Shown(text))
		}
	}
	return m
}

func parseAddress(text, defaultPort string) (address, bool) {
	if _, rest, hasScheme := strings.Cut(text, "://"); hasScheme {
		text = strings.TrimSuffix(rest, "/")
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), defaultPort
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return address{host, port}, err == nil && IsHost(host)
}

// choose finds the manager that this replica is.
func (r *reader) choose(managers []manager, options Options) (manager, error) {
	if managers[0].id == "" {
		if options.ID != "" {
			return manager{}, fmt.Errorf("there is no rm-id %s, because %s is not true in %s; set it, or leave out --yarn-id", config.Shown(options.ID), KeyHA, r.folder)
		}
		return managers[0], nil
	}
	id, ids := cmp.Or(options.ID, r.Get(keyID).Value), strings.Join(r.Get(KeyIDs).Items(), ", ")
	if i := slices.IndexFunc(managers, func(m manager) bool { return m.id == cmp.Or(id, options.Name) }); i >= 0 {
		return managers[i], nil
	} else if id != "" {
		return manager{}, fmt.Errorf("%s is not among the rm-ids, %s; correct --yarn-id or %s", config.Shown(id), ids, keyID)
	}
	local := slices.DeleteFunc(slices.Clone(managers), func(m manager) bool { return !isLocal(m.addresses[0].host) })
	if len(local) != 1 {
		return manager{}, fmt.Errorf("%d of the rm-ids %s have an address on this host; say which this replica is with --yarn-id", len(local), ids)
	}
	return local[0], nil
}

func isLocal(host string) bool {
	resolved, err := net.ResolveIPAddr("ip", host)
	if err != nil {
		return false
	}
	own, _ := net.InterfaceAddrs() // without them, --yarn-id is asked for
	return resolved.IP.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(resolved.IP)
	})
}

func (s *Site) take(own manager, managers []manager, bindHost string) {
	s.ID = own.id
	for i, listen := range []*string{&s.Client, &s.Master, &s.Tracker, &s.Admin, &s.Web} {
		*listen = net.JoinHostPort(cmp.Or(strings.Trim(bindHost, "[]"), own.addresses[i].host), own.addresses[i].port)
	}
	s.WebAddresses = []string{own.web()}
	for _, m := range managers {
		for _, a := range m.addresses {
			s.Addresses = append(s.Addresses, net.JoinHostPort(a.host, a.port))
		}
		if m.id != own.id {
			s.WebAddresses = append(s.WebAddresses, m.web())
		}
	}
}

func (m manager) web() string {
	web := m.addresses[len(m.addresses)-1]
	if name, err := os.Hostname(); err == nil && net.ParseIP(web.host).IsUnspecified() {
		web.host = name
	}
	return net.JoinHostPort(web.host, web.port)
}
