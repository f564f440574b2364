package config

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxNesting = 32

// document reads the elements of one file into its loader.
type document struct {
	*loader
	decoder *xml.Decoder
	file    string
	depth   int
}

// withoutBOM turns text with a byte-order mark into UTF-8, and leaves other text alone.
func withoutBOM(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

var (
	// laterVersion finds XML 1.1, which the decoder refuses, though it differs in nothing that a configuration uses.
	laterVersion = regexp.MustCompile(`\A(<\?xml\s+version\s*=\s*["'])1\.1`)
	textEntity   = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+("[^"<&]*"|'[^'<&]*')\s*>`)
)

// declareEntities takes in those of a DTD that are plain text, given the most references that the file can hold.
func (d *document) declareEntities(dtd xml.Directive, references int) error {
	for _, match := range textEntity.FindAllSubmatch(dtd, -1) {
		name, value := string(match[1]), string(match[2][1:len(match[2])-1])
		if len(value)*references > maxTotalBytes {
			return invalidAt(d.here(), "entity %s could take the properties to 3 MiB or more; use ${name} in its place", shown(name))
		}
		if _, declared := d.decoder.Entity[name]; !declared {
			d.decoder.Entity[name] = value
		}
	}
	return nil
}

func (l *loader) readDocument(file string, data []byte) error {
	return l.readXML(file, data, (*document).readElement)
}

// readXML hands a file's one top-level element to readRoot, which must consume it.
func (l *loader) readXML(file string, data []byte, readRoot func(*document, xml.StartElement) error) error {
	text, err := withoutBOM(data)
	if err != nil {
		return invalidAt(position{file: file}, "%v; save the file as UTF-8", err)
	}
	d := &document{loader: l, decoder: xml.NewDecoder(bytes.NewReader(laterVersion.ReplaceAll(text, []byte("${1}1.0")))), file: file}
	d.decoder.Entity = map[string]string{}
	references := bytes.Count(text, []byte("&"))
	d.decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if !bytes.Equal(text, data) || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // a byte-order mark overrules the declaration, and UTF-16 needs one
		}
		return charset.NewReaderLabel(label, input)
	}
	l.including = append(l.including, file)
	defer func() { l.including = l.including[:len(l.including)-1] }()

	// The decoder leaves it to us that a document is exactly one element.
	for seenRoot := false; ; {
		token, err := d.decoder.Token()
		if errors.Is(err, io.EOF) && seenRoot {
			return nil
		} else if err != nil {
			return d.malformed(err)
		}
		switch token := token.(type) {
		case xml.Directive:
			if err := d.declareEntities(token, references); err != nil {
				return err
			}
		case xml.CharData:
			if len(bytes.TrimSpace(token)) > 0 {
				return invalidAt(d.here(), "malformed XML: text outside <configuration>; remove it, or check that this is a Hadoop XML file")
			}
		case xml.StartElement:
			if seenRoot {
				return invalidAt(d.here(), "malformed XML: a second top-level element; put all properties inside one <configuration>")
			}
			seenRoot = true
			if err := readRoot(d, token); err != nil {
				return err
			}
		}
	}
}

func (d *document) here() position {
	line, _ := d.decoder.InputPos()
	return position{d.file, line}
}

func (d *document) malformed(err error) error {
	reason, remedy := err.Error(), "correct the file there"
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		reason = syntax.Msg
	}
	switch {
	case errors.Is(err, io.EOF):
		reason, remedy = "there is no <configuration> element", "start from `capstan config init`"
	case strings.Contains(reason, "EOF"):
		reason, remedy = "the file ends too early", "close every element and comment, and end with </configuration>"
	case strings.Contains(reason, "entity"):
		remedy = "write & as &amp;, and use ${name} or XInclude in place of entities that are not plain text"
	case strings.Contains(reason, "UTF-8") || strings.Contains(reason, "charset"):
		remedy = "save the file as UTF-8, or declare its encoding in the first line"
	}
	return invalidAt(d.here(), "malformed XML: %.200s; %s", reason, remedy)
}

// readContent reads to the end of the current element. It hands each child to
// visit, which must consume it, and returns the text between them.
func (d *document) readContent(visit func(xml.StartElement) error) (string, error) {
	if d.depth++; d.depth > maxNesting {
		return "", invalidAt(d.here(), "elements are nested more than %d deep; check that each one is closed", maxNesting)
	}
	defer func() { d.depth-- }()
	var text strings.Builder
	for {
		token, err := d.decoder.Token()
		if err != nil {
			return "", d.malformed(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			if err := visit(token); err != nil {
				return "", err
			}
		case xml.EndElement:
			return text.String(), nil
		}
	}
}

func (d *document) skip(xml.StartElement) error {
	_, err := d.readContent(d.skip)
	return err
}

// readElement, like Hadoop, looks for properties inside any element.
func (d *document) readElement(start xml.StartElement) error {
	switch name := start.Name.Local; name {
	case "property":
		return d.readProperty(start)
	case "include":
		return d.readInclude(start)
	case "configuration", "description":
	default:
		d.warnings.add(d.here(), "<%s> has no effect here; settings go in <property> elements inside <configuration>", shown(name))
	}
	_, err := d.readContent(d.readElement)
	return err
}

func attribute(start xml.StartElement, name string) (value string, found bool) {
	for _, attr := range start.Attr {
		if attr.Name.Local == name {
			return attr.Value, true
		}
	}
	return "", false
}

// readInclude reads another file in place of the element, or its <fallback> if the file does not exist.
func (d *document) readInclude(start xml.StartElement) error {
	at := d.here()
	file, err := d.includedFile(start)
	if err != nil {
		return err
	}
	data, readErr := d.readFile(file)
	if readErr == nil {
		if err := d.readDocument(file, data); err != nil {
			return err
		}
	}
	_, err = d.readContent(func(child xml.StartElement) error {
		if child.Name.Local != "fallback" || !errors.Is(readErr, fs.ErrNotExist) {
			return d.skip(child)
		}
		readErr = nil
		_, err := d.readContent(d.readElement)
		return err
	})
	switch {
	case err != nil:
		return err
	case readErr != nil && !errors.Is(readErr, ErrInvalid):
		return invalidAt(at, "%v; correct the href of this include", readErr)
	}
	return readErr
}

func (d *document) includedFile(start xml.StartElement) (string, error) {
	href, _ := attribute(start, "href")
	if link, err := url.Parse(href); err == nil && link.Scheme != "" {
		if link.Scheme != "file" || link.Host != "" && link.Host != "localhost" {
			return "", invalidAt(d.here(), "only local files can be included; copy the file here and give its path")
		}
		href = link.Path + link.Opaque
	}
	if href == "" {
		return "", invalidAt(d.here(), "this include names no file; give it an href")
	}
	file := beside(d.file, href)
	if slices.Contains(d.including, file) {
		return "", invalidAt(d.here(), "%s includes itself; remove this include", position{file: file})
	}
	return file, nil
}
