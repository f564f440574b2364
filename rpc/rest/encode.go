package rest

import (
	"bufio"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// An object is a part of a document, with its fields in Hadoop's order.
type object []field

// A field's value is a string, a bool, a number, an object, a list of objects or of strings, or one of
// the types below. As in Hadoop, a field is left out if its value is nil or an empty list.
type field struct {
	name  string
	value any
}

type (
	// subtype names an object's Java class. It must be the first field.
	subtype string
	// array is a list that is written even when it is empty.
	array []object
	// A deferred object is made only when it is written, which keeps long lists small.
	deferred interface{ object() object }
)

// when leaves a field out unless a condition holds.
func when(holds bool, value any) any {
	if holds {
		return value
	}
	return nil
}

// unlessEmpty leaves out a field that has no text.
func unlessEmpty(text string) any { return when(text != "", text) }

func (f field) absent() bool {
	switch value := f.value.(type) {
	case []object:
		return len(value) == 0
	case []string:
		return len(value) == 0
	default:
		return value == nil
	}
}

// An encoder's first error shows when it is flushed.
type encoder struct{ *bufio.Writer }

func (e encoder) put(texts ...string) {
	for _, text := range texts {
		_, _ = e.WriteString(text)
	}
}

func (e encoder) json(value any) {
	switch value := value.(type) {
	case deferred:
		e.json(value.object())
	case object:
		e.put("{")
		separator := ""
		for _, f := range value {
			if !f.absent() {
				e.put(separator)
				e.quote(f.name)
				e.put(":")
				e.json(f.value)
				separator = ","
			}
		}
		e.put("}")
	case array:
		jsonList(e, value)
	case []object:
		jsonList(e, value)
	case []string:
		jsonList(e, value)
	case subtype:
		e.quote(string(value))
	case string:
		e.quote(value)
	default:
		e.put(scalar(value))
	}
}

func jsonText(value any) string {
	var text strings.Builder
	e := encoder{bufio.NewWriter(&text)}
	e.json(value)
	_ = e.Flush() // Nothing can fail in writing to memory.
	return text.String()
}

func jsonList[T any](e encoder, items []T) {
	e.put("[")
	for i, item := range items {
		if i > 0 {
			e.put(",")
		}
		e.json(item)
	}
	e.put("]")
}

func (e encoder) quote(text string) {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' {
			quoted, _ := json.Marshal(text) // Every string has a JSON form.
			e.put(string(quoted))
			return
		}
	}
	e.put(`"`, text, `"`)
}

func (e encoder) xml(name string, value any) {
	switch value := value.(type) {
	case nil, subtype:
	case deferred:
		e.xml(name, value.object())
	case []object:
		for _, item := range value {
			e.xml(name, item)
		}
	case []string:
		for _, item := range value {
			e.xml(name, item)
		}
	case object:
		e.put("<", name)
		if len(value) > 0 {
			if class, has := value[0].value.(subtype); has {
				e.put(` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="`, string(class), `"`)
			}
		}
		e.put(">")
		for _, f := range value {
			e.xml(f.name, f.value)
		}
		e.put("</", name, ">")
	default:
		e.put("<", name, ">")
		_ = xml.EscapeText(e, []byte(scalar(value)))
		e.put("</", name, ">")
	}
}

func scalar(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float32:
		return decimal(float64(value), 32)
	case float64:
		return decimal(value, 64)
	default:
		return fmt.Sprint(value)
	}
}

// decimal always has a point, as in Java, since some readers choose a type by it.
func decimal(number float64, bits int) string {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		number = 0
	}
	text := strconv.FormatFloat(number, 'f', -1, bits)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
