package config

import (
	"encoding/xml"
	"strings"
)

// property gathers the parts of one <property> element.
type property struct {
	definition
	key string
	// sawValue tells an empty <value>, which stock files use, from a forgotten one.
	sawValue bool
	// wrapper is set if the element holds other properties.
	wrapper bool
}

func (d *document) readProperty(start xml.StartElement) error {
	p := property{definition: definition{at: d.here()}}
	name, _ := attribute(start, "name")
	final, _ := attribute(start, "final")
	p.key, p.final = strings.TrimSpace(name), final == "true"
	p.value, p.hasValue = attribute(start, "value")
	p.sawValue = p.hasValue

	if _, err := d.readContent(func(child xml.StartElement) error { return d.readPart(&p, child) }); err != nil {
		return err
	}
	switch {
	case p.key == "" && !p.wrapper:
		d.warnings.add(p.at, "a property without a <name> has no effect; name it or remove it")
	case p.key != "" && !p.sawValue:
		d.warnings.add(p.at, "%s has no <value>, and so no effect", shown(p.key))
	}
	if p.key == "" {
		return nil
	}
	return d.define(p.key, p.definition)
}

func (d *document) readPart(p *property, start xml.StartElement) error {
	at, part := d.here(), start.Name.Local
	switch part {
	case "name", "value", "final":
	case "description", "source", "tag":
		return d.skip(start)
	case "property":
		if p.key != "" {
			d.warnings.add(p.at, "%s has no effect, because another <property> starts inside it; close it first", shown(p.key))
		}
		*p = property{definition: definition{at: p.at}, wrapper: true}
		return d.readProperty(start)
	default:
		return d.misplaced(start)
	}

	text, err := d.readText()
	switch {
	case err != nil:
		return err
	case part == "final":
		p.final = text == "true"
	case part == "name" && text != "":
		if p.key != "" {
			d.warnings.add(at, "%s has no effect, because a second <name> follows it; give each key its own <property>", shown(p.key))
		}
		p.key, p.at = strings.TrimSpace(text), at
	case part == "value" && text != "":
		if p.hasValue {
			d.warnings.add(at, "a second <value> in one <property> replaces the first; remove one of them")
		}
		p.value, p.hasValue = text, true
	}
	p.sawValue = p.sawValue || part == "value"
	return nil
}

// readText returns the text of a name or value. Markup inside it is most likely
// left over from a template: Hadoop passes over an empty element, and so do we.
func (d *document) readText() (string, error) {
	return d.readContent(func(child xml.StartElement) error {
		at := d.here()
		text, err := d.readContent(d.misplaced)
		if err == nil && (text != "" || child.Name.Local == "include") {
			return invalidAt(at, "<%s> may not stand inside a name or value; write plain text there", shown(child.Name.Local))
		}
		d.warnings.add(at, "<%s> inside a name or value counts as nothing; is this a template that was not filled in?", shown(child.Name.Local))
		return err
	})
}

func (d *document) misplaced(start xml.StartElement) error {
	if start.Name.Local == "include" {
		return invalidAt(d.here(), "an include may not stand inside a <property>; move it out")
	}
	d.warnings.add(d.here(), "<%s> has no effect inside a <property>, which takes <name>, <value> and <final>", shown(start.Name.Local))
	return d.skip(start)
}
