package config

import (
	"math"
	"slices"
	"strings"

	"capstan/scheduler/resource"
)

const maxWeight = 10_000

// A unit is a way to state a capacity. Siblings are served in this order.
type unit uint8

const (
	absolute unit = iota
	percentage
	weight
	units
)

type quantity struct {
	unit  unit
	value float64
}

type namedQuantity struct {
	name string
	quantity
}

// An allotment is a capacity or maximum as written: one quantity for all
// resources, or a list in which a resource that is left out has an absolute 0.
type allotment struct {
	set    bool
	all    quantity
	listed []namedQuantity
}

func uniform(u unit, value float32) allotment {
	return allotment{set: true, all: quantity{u, float64(value)}}
}

func (a *allotment) of(name string) quantity {
	for _, item := range a.listed {
		if item.name == name {
			return item.quantity
		}
	}
	return a.all
}

func (a *allotment) memory() quantity { return a.of(resource.MemoryName) }

// isAbsolute reports whether it is a list of nothing but amounts.
func (a *allotment) isAbsolute() bool {
	return a.listed != nil && !slices.ContainsFunc(a.listed, func(item namedQuantity) bool { return item.unit != absolute })
}

// amounts returns an absolute allotment's list. As in Hadoop, one without memory counts as none.
func (a *allotment) amounts() resource.Amounts {
	if !a.isAbsolute() || a.memory().value == 0 {
		return nil
	}
	amounts := resource.Amounts{}
	for _, item := range a.listed {
		amounts[item.name] = int64(item.value)
	}
	return amounts
}

// allotment reads a percentage up to most, a weight or a list. A value that is refused counts as unset, and is not ok.
func (p *parser) allotment(key string, most float32) (a allotment, ok bool) {
	value, set := p.text(key)
	n, isNumber := parseFloat(value)
	w, isWeight := parseFloat(strings.TrimSpace(strings.TrimSuffix(value, "w")))
	switch {
	case !set:
		return allotment{}, !p.read[key]
	case isNumber && n >= 0 && n <= most:
		return uniform(percentage, n), true
	case !isNumber && isWeight && w == unset:
		return allotment{}, true
	case !isNumber && isWeight && w >= 0 && w <= maxWeight:
		return uniform(weight, w), true
	case strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]"):
		return p.listedAllotment(key, value[1:len(value)-1])
	}
	p.refuse(key, "is %s; give a number from 0 to 100 such as 12.5, a weight up to %dw, or a list such as [memory=8Gi,vcores=4]", shown(value), maxWeight)
	return allotment{}, false
}

func (p *parser) listedAllotment(key, list string) (a allotment, ok bool) {
	for item := range strings.SplitSeq(strings.TrimRight(list, ", "), ",") {
		name, text, _ := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); name == "memory" {
			name = resource.MemoryName
		}
		amount, ok := parseQuantity(strings.TrimSpace(text), name == resource.MemoryName)
		if !ok {
			p.refuse(key, "holds %s; give a whole amount (memory in MB, or with a unit such as Gi), a percentage such as 50%% or a weight such as 2w", shown(item))
		}
		if !ok || !p.nameResource(key, name) {
			return allotment{}, false
		}
		a.listed = slices.DeleteFunc(a.listed, func(earlier namedQuantity) bool { return earlier.name == name })
		a.listed = append(a.listed, namedQuantity{name, amount})
	}
	if a.set = true; p.cfg.legacy && !a.isAbsolute() {
		p.refuse(key, "has percentages or weights inside a list; give amounts only, or set %s to false", keyLegacyMode)
		return allotment{}, false
	}
	return a, true
}

// bytesIn holds Hadoop's units for capacities. Unlike elsewhere, those without an i are decimal.
var bytesIn = map[string]float64{
	"": 1 << 20, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

func parseQuantity(text string, isMemory bool) (quantity, bool) {
	suffix := strings.TrimLeft(text, "0123456789.")
	n, ok := parseNumber(strings.TrimSuffix(text, suffix), 64)
	switch suffix = strings.TrimSpace(suffix); suffix {
	case "%":
		return quantity{percentage, float64(float32(n))}, ok
	case "w":
		return quantity{weight, float64(float32(n))}, ok
	}
	size, known := bytesIn[suffix]
	amount := math.Floor(n * size / (1 << 20))
	return quantity{absolute, amount}, ok && known && (isMemory || suffix == "") && n == math.Floor(n) && amount <= resource.MaxAmount
}
