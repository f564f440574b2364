package rest

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

const (
	beanDomain = "Hadoop"
	// maxPattern bounds a query, which is tried on every bean.
	maxPattern = 1 << 10
)

// A bean's attributes are worked out only if it is asked for.
type bean struct {
	// source is the part of its name after "name=", such as QueueMetrics,q0=root.
	source     string
	class      string
	attributes func() (object, error)
}

func (b bean) keys() string { return "service=ResourceManager,name=" + b.source }

// namePattern is a JMX ObjectName with wildcards.
type namePattern struct {
	domain *regexp.Regexp
	pairs  []*regexp.Regexp
	// open says that a name may have more keys.
	open bool
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func glob(text string) *regexp.Regexp {
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "?"))) + "$")
}

func parsePattern(text string) (namePattern, error) {
	domain, pairs, _ := strings.Cut(text, ":")
	malformed := badRequest.with("%.200q is no name of a bean; write it like Hadoop:service=ResourceManager,name=QueueMetrics,*", text)
	if len(text) > maxPattern {
		return namePattern{}, malformed
	}
	p := namePattern{domain: glob(domain)}
	for pair := range strings.SplitSeq(pairs, ",") {
		if pair == "*" {
			p.open = true
		} else if strings.Contains(pair, "=") {
			p.pairs = append(p.pairs, glob(pair))
		} else {
			return p, malformed
		}
	}
	return p, nil
}

func (p namePattern) matches(b bean) bool {
	pairs := strings.Split(b.keys(), ",")
	return p.domain.MatchString(beanDomain) && (p.open || len(pairs) == len(p.pairs)) &&
		!slices.ContainsFunc(p.pairs, func(wanted *regexp.Regexp) bool { return !slices.ContainsFunc(pairs, wanted.MatchString) })
}

// jmx answers qry=PATTERN, or get=PATTERN::ATTRIBUTE.
func (c call) jmx(ctx context.Context) (reply, error) {
	text, only := "*:*", ""
	if c.query.Has("get") {
		if text, only, _ = strings.Cut(c.query.Get("get"), "::"); only == "" {
			return reply{}, badRequest.with("get takes a bean's name, two colons and an attribute")
		}
	} else if c.query.Get("qry") != "" {
		text = c.query.Get("qry")
	}
	pattern, err := parsePattern(text)
	if err != nil {
		return reply{}, err
	}
	all, err := c.beans(ctx)
	if err != nil {
		return reply{}, err
	}
	found := array{}
	for _, b := range slices.DeleteFunc(all, func(b bean) bool { return !pattern.matches(b) }) {
		attributes, err := b.attributes()
		if err != nil {
			return reply{}, err
		}
		if only != "" {
			if attributes = slices.DeleteFunc(attributes, func(f field) bool { return f.name != only }); len(attributes) == 0 {
				attributes = object{{"result", "ERROR"}, {"message", "No attribute with name " + only + " was found."}}
			}
		}
		found = append(found, append(object{{"name", beanDomain + ":" + b.keys()}, {"modelerType", b.class}}, attributes...))
	}
	return bare("", object{{"beans", found}}), nil
}
