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
	return fields(value, ","), set
}

// fields splits at any of the separators, trims, and leaves out what is empty.
func fields(text, separators string) (parts []string) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// items splits the lists in which Hadoop takes a line break for a comma.
func items(text string) []string { return fields(text, ",\n") }

// choice reads one of some words, in any case. The first is the default.
func (p *parser) choice(key string, words ...string) string {
	value, set := p.text(key)
	if word := strings.ToLower(value); slices.Contains(words, word) {
		return word
	}
	if set {
		p.refuse(key, "is %s; give %s", shown(value), strings.Join(words, " or "))
	}
	return words[0]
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

// parseNumber reads a number of that many bits as Java does, which allows a suffix as in 0.5f.
func parseNumber(text string, bits int) (float64, bool) {
	if last := len(text) - 1; last > 0 && strings.ContainsRune("fFdD", rune(text[last])) {
		text = text[:last]
	}
	n, err := strconv.ParseFloat(text, bits)
	return n, err == nil && math.Abs(n) <= maxNumber && !strings.Contains(text, "_")
}

func parseFloat(text string) (float32, bool) {
	n, ok := parseNumber(text, 32)
	return float32(n), ok
}

// number reads a value of 0 or more, or one of the special values. Want describes them to the user.
func (p *parser) number(key string, fallback float32, want string, special ...float64) float32 {
	return float32(p.numberOfBits(32, key, float64(fallback), want, special...))
}

func (p *parser) numberOfBits(bits int, key string, fallback float64, want string, special ...float64) float64 {
	value, set := p.text(key)
	if !set {
		return fallback
	}
	n, ok := parseNumber(value, bits)
	if !ok || n < 0 && !slices.Contains(special, n) {
		p.refuse(key, "is %s; give %s", shown(value), want)
		return fallback
	}
	return n
}

var timeUnits = map[string]time.Duration{
	"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day,
}

func (p *parser) duration(key string, fallback time.Duration) time.Duration {
	return p.durationFrom(time.Millisecond, key, fallback)
}

func (p *parser) durationFrom(least time.Duration, key string, fallback time.Duration) time.Duration {
	value, set := p.text(key)
	if !set {
		return fallback
	}
	digits := strings.TrimRight(value, "mshd")
	unit, known := timeUnits[value[len(digits):]]
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !known || n < 0 || n > int64(maxWait/unit) || time.Duration(n)*unit < least {
		p.refuse(key, "is %s; give milliseconds, or a time such as 90s or 10m, from %s up to a year", shown(value), least)
		return fallback
	}
	return time.Duration(n) * unit
}
