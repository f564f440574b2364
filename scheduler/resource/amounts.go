package resource

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The names of the resource types that every cluster has.
const (
	MemoryName = "memory-mb"
	VCoresName = "vcores"
	GPUName    = "yarn.io/gpu"
)

// MaxAmount bounds each amount of one node or container, so that no total overflows.
const MaxAmount = 1 << 40

// Amounts are resources by name, as users and configuration files give them.
type Amounts map[string]int64

// String writes amounts for people, as in "4G, 2 vcores, 1 yarn.io/gpu".
func (a Amounts) String() string {
	parts := []string{FormatMemory(a[MemoryName]), fmt.Sprintf("%d vcores", a[VCoresName])}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if name != MemoryName && name != VCoresName && a[name] != 0 {
			parts = append(parts, fmt.Sprintf("%d %s", a[name], name))
		}
	}
	return strings.Join(parts, ", ")
}

// Types names the positions of a Vector. A cluster only ever appends to it.
type Types []string

// BaseTypes returns the types of a new cluster.
func BaseTypes() Types { return Types{MemoryName, VCoresName, GPUName} }

// Vector converts amounts. It also returns, sorted, the names that have an amount but no position.
func (t Types) Vector(a Amounts) (v Vector, unknown []string) {
	for name, amount := range a {
		if i := slices.Index(t, name); i >= 0 {
			v[i] = amount
		} else if amount != 0 {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	return v, unknown
}

// Amounts names the amounts of v that are not zero.
func (t Types) Amounts(v Vector) Amounts {
	a := Amounts{}
	for i, name := range t {
		if v[i] != 0 {
			a[name] = v[i]
		}
	}
	return a
}

// ErrBadSize marks text that is not an amount of memory.
var ErrBadSize = errors.New("bad size")

var memoryPattern = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?b?)?$`)

// ParseMemory reads a size such as 512M, 1.5g or 4GiB as MB, rounding up. All
// units are binary, as in Hadoop, and a bare number is MB.
func ParseMemory(text string) (int64, error) {
	match := memoryPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, fmt.Errorf("%w: %.40q; write it like 512M or 4G", ErrBadSize, text)
	}
	mb, err := strconv.ParseFloat(match[1], 64)
	if unit := strings.ToLower(match[2]); unit != "" {
		mb = math.Ldexp(mb, 10*(strings.Index("kmgtp", unit)-1))
	}
	if err != nil || mb > MaxAmount {
		return 0, fmt.Errorf("%w: %.40q is above the limit of %s", ErrBadSize, text, FormatMemory(MaxAmount))
	}
	return int64(math.Ceil(mb)), nil
}

// FormatMemory writes MB exactly, in the largest unit that needs no more than a half.
func FormatMemory(mb int64) string {
	size, unit := float64(mb), 0
	for unit < 3 && size >= 1024 && math.Mod(size, 512) == 0 {
		size, unit = size/1024, unit+1
	}
	return strconv.FormatFloat(size, 'f', -1, 64) + "MGTP"[unit:unit+1]
}
