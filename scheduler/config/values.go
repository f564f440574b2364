package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxNumber = 1e10
	day       = 24 * time.Hour
	maxWait   = 365 * day
)

// The readers in this file report a bad value and return the fallback, so that
// parsing goes on and one run finds every problem.

// text returns a key's value, trimmed, and records that the key was understood.
func (p *parser) text(key string) (value string, set bool) {
	value, set = p.properties[key]
	if !set {
		return "", false
	}
	p.read[key] = true
	if variable := variablePattern.FindString(value); variable != "" {
		p.refuse(key, "refers to %s, which has no value; define that property or write the value out (the environment is not read)", shown(variable))
		return "", false
	}
	return strings.TrimSpace(value), true
}

// list returns the items between commas, in order.
func (p *parser) list(key string) (items []string, set bool) {
	value, set := p.text(key)
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, set
}

// boolean, like Hadoop, takes any other word for the default.
func (p *parser) boolean(key string, fallback bool) bool {
	value, _ := p.text(key)
	switch strings.ToLower(value) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		p.warn(key, "is %s, neither true nor false, and so counts as %t", shown(value), fallback)
	}
	return fallback
}

func (p *parser) integer64(key string, fallback, least, most int64) int64 {
	value, set := p.text(key)
	if !set {
		return fallback
	}
	base := 10
	if strings.HasPrefix(strings.ToLower(value), "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(value, base, 64)
	if err != nil || n < least || n > most {
		p.refuse(key, "is %s; give a whole number from %d to %d", shown(value), least, most)
		return fallback
	}
	return n
}

func (p *parser) integer(key string, fallback, least, most int) int {
	return int(p.integer64(key, int64(fallback), int64(least), int64(most)))
}

// parseFloat reads a number as Java does, which allows a suffix as in 0.5f.
func parseFloat(text string) (float32, bool) {
	if last := len(text) - 1; last > 0 && strings.ContainsRune("fFdD", rune(text[last])) {
		text = text[:last]
	}
	n, err := strconv.ParseFloat(text, 32)
	return float32(n), err == nil && math.Abs(n) <= maxNumber && !strings.Contains(text, "_")
}

// number reads a value from 0 to most, or one of the special values. Want describes them to the user.
func (p *parser) number(key string, fallback, most float32, want string, special ...float32) float32 {
	value, set := p.text(key)
	if !set {
		return fallback
	}
	n, ok := parseFloat(value)
	if !ok || (n < 0 || n > most) && !slices.Contains(special, n) {
		p.refuse(key, "is %s; give %s", shown(value), want)
		return fallback
	}
	return n
}

var timeUnits = map[string]time.Duration{
	"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day,
}

func (p *parser) duration(key string, fallback time.Duration) time.Duration {
	value, set := p.text(key)
	if !set {
		return fallback
	}
	digits := strings.TrimRight(value, "mshd")
	unit, known := timeUnits[value[len(digits):]]
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !known || n < 1 || n > int64(maxWait/unit) {
		p.refuse(key, "is %s; give milliseconds, or a time such as 90s or 10m, above 0 and up to a year", shown(value))
		return fallback
	}
	return time.Duration(n) * unit
}
