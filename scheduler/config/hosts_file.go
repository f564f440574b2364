package config

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A hostFile pairs the key that names a list's file with the key that takes its hosts.
type hostFile struct{ pathKey, key string }

var hostFiles = []hostFile{{keyIncludePath, keyIncluded}, {keyExcludePath, keyExcluded}}

const maxHostBytes = 255

// hostEntries holds each host's grace in seconds, or "" where it has none.
type hostEntries map[string]string

// inlineHosts puts the hosts of the include and exclude files in place of the files' names, so that
// every replica has the same. A list that cannot be read is left for Parse to report among the other problems.
func (l *loader) inlineHosts(s *Source) {
	s.unreadLists = map[string]error{}
	for _, list := range hostFiles {
		name, at := strings.TrimSpace(s.Properties[list.pathKey]), s.positions[list.pathKey]
		if name == "" {
			delete(s.Properties, list.pathKey)
			continue
		}
		file := beside(at.file, name)
		hosts, err := l.readHosts(file)
		if err != nil {
			if !errors.Is(err, ErrInvalid) {
				err = invalidAt(at, "%v; create it, empty if need be, or correct %s", err, list.pathKey)
			}
			s.unreadLists[list.pathKey] = err
			continue
		}
		delete(s.Properties, list.pathKey)
		s.Properties.setWords(list.key, slices.Sorted(maps.Keys(hosts)))
		s.positions[list.key] = position{file: file}
		if list.key == keyExcluded {
			maps.DeleteFunc(hosts, func(_, grace string) bool { return grace == "" })
			s.Properties.setWords(keyGraces, pairs(hosts))
		}
	}
}

// readHosts tells the two forms apart by the file's name, as Hadoop does. An empty file lists nobody in either.
func (l *loader) readHosts(file string) (hostEntries, error) {
	data, err := l.readFile(file)
	if err != nil {
		return nil, err
	}
	hosts := hostEntries{}
	if strings.HasSuffix(strings.ToLower(file), ".xml") && len(bytes.TrimSpace(data)) > 0 {
		return hosts, l.readXML(file, data, func(d *document, _ xml.StartElement) error { return d.readHostElements(hosts) })
	}
	return hosts, eachLine(file, data, func(at position, words []string) error {
		if strings.HasPrefix(words[0], "<") {
			return invalidAt(at, "this looks like XML, which is read only from a file whose name ends in .xml; rename it")
		}
		return l.addHosts(hosts, at, words, "")
	})
}

// eachLine visits the words of each line that has some. A word that starts with # starts a comment.
func eachLine(file string, data []byte, visit func(at position, words []string) error) error {
	data, err := withoutBOM(data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return invalidAt(position{file: file}, "this is not text in UTF-8; save it as that")
	}
	at := position{file: file}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		at.line++
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		if err := visit(at, words); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) addHosts(hosts hostEntries, at position, names []string, grace string) error {
	for _, name := range names {
		if len(name) > maxHostBytes || strings.ContainsFunc(name, invisible) || strings.ContainsAny(name, "=$") {
			return invalidAt(at, "%s cannot be a host; give a name or an IP address", shown(name))
		}
		if strings.ContainsAny(name, `,;*/#"'`) || strings.Count(name, ":") == 1 {
			l.warnings.add(at, "%s matches no host, as in Hadoop; give one whole name or IP address a line, without a port", shown(name))
		}
		hosts[name] = grace
	}
	return nil
}

// readHostElements finds each <host> inside the current element, at any depth.
func (d *document) readHostElements(hosts hostEntries) error {
	at := d.here()
	text, err := d.readContent(func(child xml.StartElement) error {
		if child.Name.Local == "host" {
			return d.readHost(hosts)
		}
		return d.readHostElements(hosts)
	})
	if text = strings.TrimSpace(text); text != "" {
		d.warnings.add(at, "%s has no effect; write each host as <host><name>NAME</name></host>", shown(text))
	}
	return err
}

func (d *document) readHost(hosts hostEntries) error {
	at, parts := d.here(), map[string]string{}
	_, err := d.readContent(func(child xml.StartElement) error {
		text, err := d.readContent(d.skip)
		part := child.Name.Local
		if _, repeated := parts[part]; repeated || part != "name" && part != "timeout" {
			d.warnings.add(d.here(), "this <%s> has no effect; a <host> takes one <name> and one <timeout>", shown(part))
		} else {
			parts[part] = strings.TrimSpace(text)
		}
		return err
	})
	if err != nil {
		return err
	}
	names := items(parts["name"])
	if len(names) == 0 {
		return invalidAt(at, "this <host> names none; give it a <name>, or remove it")
	}
	grace, timed := parts["timeout"]
	if _, err := strconv.ParseInt(grace, 10, 32); timed && err != nil {
		return invalidAt(at, "the <timeout> is %s; give whole seconds, or -1 for no end", shown(grace))
	}
	return d.addHosts(hosts, at, names, grace)
}

// pairs writes a map as sorted words of the form key=value.
func pairs(values map[string]string) []string {
	words := make([]string, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		words = append(words, fmt.Sprintf("%s=%s", key, values[key]))
	}
	return words
}

// setWords stores a list, or removes the key if there is nothing in it.
func (p Properties) setWords(key string, words []string) {
	if p[key] = strings.Join(words, " "); len(words) == 0 {
		delete(p, key)
	}
}
