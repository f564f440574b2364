package rest

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"mime"
	"strconv"
	"strings"
)

const (
	maxDepth    = 16
	maxElements = 50_000
)

// An element is a part of a request's body, whether that was JSON or XML. As in Hadoop, a list is a repeated
// name, so one value may stand for a list, and a number may be in quotes. A missing element is nil, and reads as empty.
type element struct {
	name, value string
	children    []*element
	of          *decoding
}

// decoding is what the elements of one body share.
type decoding struct {
	elements int
	// fault is the first value that was not what its reader wanted.
	fault error
}

func decode(contentType string, body []byte) (root *element, err error) {
	root = &element{of: &decoding{}}
	switch format, _, _ := mime.ParseMediaType(contentType); format {
	case jsonType:
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err = root.readJSON(decoder, "", 0); err == nil && decoder.More() {
			err = errors.New("there is more after its end")
		}
	case xmlType:
		err = root.readXML(xml.NewDecoder(bytes.NewReader(body)), 0)
	default:
		return nil, wrongType.with("the body's Content-Type is %.80q; give %s or %s", contentType, jsonType, xmlType)
	}
	if err == nil && len(root.children) != 1 {
		err = errors.New("it must be one object")
	}
	if err != nil {
		return nil, badRequest.with("cannot read the request's body: %.300v", err)
	}
	return root.children[0], nil
}

func (e *element) add(name string, depth int) (*element, error) {
	if e.of.elements++; e.of.elements > maxElements || depth > maxDepth {
		return nil, fmt.Errorf("it can have %d values, %d deep", maxElements, maxDepth)
	}
	child := &element{name: name, of: e.of}
	e.children = append(e.children, child)
	return child, nil
}

// readJSON adds the next value to e: nothing for null, and a child for each item of a list.
func (e *element) readJSON(decoder *json.Decoder, name string, depth int) error {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return err
	}
	child, err := e.add(name, depth)
	if err != nil {
		return err
	}
	opening, nested := token.(json.Delim)
	if !nested {
		child.value = fmt.Sprint(token)
		return nil
	}
	if opening == '[' {
		child, e.children = e, e.children[:len(e.children)-1]
	}
	for decoder.More() {
		if opening == '{' {
			if token, err = decoder.Token(); err != nil {
				return err
			}
			name = fmt.Sprint(token)
		}
		if err := child.readJSON(decoder, name, depth+1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// readXML reads up to the end of e. The decoder knows no entities but XML's own, and fetches nothing.
func (e *element) readXML(decoder *xml.Decoder, depth int) error {
	var text strings.Builder
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && depth == 0 {
			return nil
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.EndElement:
			e.value = text.String()
			return nil
		case xml.StartElement:
			child, err := e.add(token.Name.Local, depth)
			if err == nil {
				err = child.readXML(decoder, depth+1)
			}
			if err != nil {
				return err
			}
		}
	}
}

// all returns the elements at the end of a path.
func (e *element) all(path ...string) (found []*element) {
	if e == nil {
		return nil
	} else if len(path) == 0 {
		return []*element{e}
	}
	for _, child := range e.children {
		if child.name == path[0] {
			found = append(found, child.all(path[1:]...)...)
		}
	}
	return found
}

func (e *element) first(path ...string) *element {
	if found := e.all(path...); len(found) > 0 {
		return found[0]
	}
	return nil
}

// inside looks through the name that JSON may, and XML must, put around a body.
func (e *element) inside(root string) *element {
	if len(e.children) == 1 && e.children[0].name == root && e.name == "" && len(e.children[0].children) > 0 {
		return e.children[0]
	}
	return e
}

func (e *element) texts(path ...string) (texts []string) {
	for _, found := range e.all(path...) {
		texts = append(texts, found.value)
	}
	return texts
}

func (e *element) optional(path ...string) *string {
	if found := e.first(path...); found != nil {
		return &found.value
	}
	return nil
}

func (e *element) text(path ...string) string {
	if found := e.optional(path...); found != nil {
		return *found
	}
	return ""
}

// parsed returns nil for a value that is missing. One that parse refuses is noted as the body's fault.
func parsed[T any](e *element, parse func(string) (T, error), path ...string) *T {
	found := e.first(path...)
	if found == nil {
		return nil
	}
	value, err := parse(strings.TrimSpace(found.value))
	if err != nil && e.of.fault == nil {
		e.of.fault = badRequest.with("cannot read %s in the request's body: %.300v", found.name, err)
	}
	return &value
}

func (e *element) long(path ...string) *int64 {
	return parsed(e, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }, path...)
}

func (e *element) integer(path ...string) *int32 {
	return parsed(e, func(text string) (int32, error) {
		number, err := strconv.ParseInt(text, 10, 32)
		return int32(number), err
	}, path...)
}

func (e *element) flag(path ...string) *bool { return parsed(e, strconv.ParseBool, path...) }
