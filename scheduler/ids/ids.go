// Package ids writes and reads the names of apps, attempts and containers, in
// YARN's spelling. Each name holds a timestamp: that of the
// cluster's founding, or of its last restore before the app was submitted.
package ids

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"capstan/proto/modelpb"
)

// ErrMalformed marks text that is not an id.
var ErrMalformed = errors.New("malformed id")

// Container identifies a container within one cluster.
type Container struct {
	App      uint32
	Attempt  uint32
	Sequence uint64
}

// App identifies an app among those of all clusters.
type App struct {
	Stamp  int64
	Number uint32
}

// String is AppName.
func (a App) String() string { return AppName(a.Stamp, a.Number) }

// Stamped identifies a container among those of all clusters.
type Stamped struct {
	Stamp int64
	Container
}

// Of returns the container's app.
func (c Stamped) Of() App { return App{c.Stamp, c.App} }

// String is Name.
func (c Stamped) String() string { return c.Name(c.Stamp) }

// FromProto reads a container id off the wire.
func FromProto(id *modelpb.ContainerId) Container {
	return Container{App: id.GetApp(), Attempt: id.GetAttempt(), Sequence: id.GetSequence()}
}

// Proto returns the id as the wire carries it.
func (c Container) Proto() *modelpb.ContainerId {
	return &modelpb.ContainerId{App: c.App, Attempt: c.Attempt, Sequence: c.Sequence}
}

// counterBits is how much of a sequence number YARN spells as a counter. It calls the rest an epoch.
const counterBits = 40

// Name returns a name such as container_1700000000000_0007_01_000042.
func (c Container) Name(cluster int64) string {
	epoch := ""
	if high := c.Sequence >> counterBits; high > 0 {
		epoch = fmt.Sprintf("e%02d_", high)
	}
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch, cluster, c.App, c.Attempt, c.Sequence&(1<<counterBits-1))
}

// AppName returns a name such as application_1700000000000_0007.
func AppName(cluster int64, app uint32) string {
	return fmt.Sprintf("application_%d_%04d", cluster, app)
}

// AttemptName returns a name such as appattempt_1700000000000_0007_000001.
func AttemptName(cluster int64, app, attempt uint32) string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", cluster, app, attempt)
}

// ParseApp is the inverse of AppName.
func ParseApp(name string) (cluster int64, app uint32, err error) {
	n, ok := numbers(name, "application_", 63, 32)
	if !ok {
		return 0, 0, fmt.Errorf("%w: %.80q is not an app id, which looks like %s", ErrMalformed, name, AppName(exampleCluster, 1))
	}
	return int64(n[0]), uint32(n[1]), nil
}

// ParseAttempt returns the number of an attempt, which must be one of the given app's.
func ParseAttempt(name string, cluster int64, app uint32) (uint32, error) {
	n, ok := numbers(name, "appattempt_", 63, 32, 32)
	if !ok || int64(n[0]) != cluster || uint32(n[1]) != app || n[2] == 0 {
		return 0, fmt.Errorf("%w: %.80q is not an attempt id of this app, which looks like %s", ErrMalformed, name, AttemptName(cluster, app, 1))
	}
	return uint32(n[2]), nil
}

// ParseContainer is the inverse of Container.Name.
func ParseContainer(name string) (cluster int64, id Container, err error) {
	n, ok := numbers(name, "container_e", 64-counterBits, 63, 32, 32, counterBits)
	if ok {
		n[4] |= n[0] << counterBits
		n = n[1:]
	} else if n, ok = numbers(name, "container_", 63, 32, 32, counterBits); !ok {
		return 0, id, fmt.Errorf("%w: %.80q is not a container id, which looks like %s", ErrMalformed, name, Container{1, 1, 1}.Name(exampleCluster))
	}
	return int64(n[0]), Container{App: uint32(n[1]), Attempt: uint32(n[2]), Sequence: n[3]}, nil
}

const (
	exampleCluster = 1700000000000
	// maxLength holds any id, unless it is padded with zeros.
	maxLength = 80
)

// numbers reads one number of each given width in bits from behind the prefix.
func numbers(name, prefix string, bits ...int) ([]uint64, bool) {
	rest, ok := strings.CutPrefix(name, prefix)
	parts := strings.SplitN(rest, "_", len(bits))
	if !ok || len(parts) != len(bits) || len(name) > maxLength {
		return nil, false
	}
	values := make([]uint64, len(parts))
	for i, part := range parts {
		var err error
		if values[i], err = strconv.ParseUint(part, 10, bits[i]); err != nil {
			return nil, false
		}
	}
	return values, true
}
