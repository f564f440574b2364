//go:build hadoop

package rest

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

const api, jsonType, xmlType = "/ws/v1/cluster", "application/json", "application/xml"

// leaves is a reply taken apart: each value as it is written, by a path such as apps.app[ID].user.
type leaves map[string]string

// fetch makes a request. Its status is a leaf too.
func fetch(t testing.TB, method, url, accept, body string) leaves {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Accept", accept)
	request.Header.Set("Content-Type", jsonType)
	response, err := http.DefaultTransport.RoundTrip(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	found := takeApart(text)
	found["status"] = strconv.Itoa(response.StatusCode)
	if location := response.Header.Get("Location"); location != "" {
		found["location"] = strconv.Quote(location)
	}
	if response.StatusCode/100 == 3 {
		delete(found, "text")
	}
	return found
}

func takeApart(text []byte) leaves {
	found, root, document := leaves{}, element{}, any(nil)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	switch {
	case bytes.HasPrefix(text, []byte("<?xml")) && xml.Unmarshal(text, &root) == nil:
		found.add(root.XMLName.Local, root.document())
	case decoder.Decode(&document) == nil:
		found.add("", document)
	case len(text) > 0:
		found["text"] = strconv.Quote(string(text))
	}
	return found
}

func (l leaves) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			l.add(strings.TrimPrefix(path+"."+name, "."), inner)
		}
		if len(value) == 0 {
			l[path] = "{}"
		}
	case []any:
		for i, item := range value {
			l.add(fmt.Sprintf("%s[%s]", path, identity(item, i)), item)
		}
		if len(value) == 0 {
			l[path] = "[]"
		}
	case string:
		// One of the beans has a document within a string.
		var inner any
		if strings.HasSuffix(path, "LiveNodeManagers") && json.Unmarshal([]byte(value), &inner) == nil {
			l.add(path, inner)
		} else {
			l[path] = strconv.Quote(value)
		}
	default:
		l[path] = fmt.Sprint(value)
	}
}

// identity names a list's item by what it is about, since many of Hadoop's lists are in the order of a hash.
func identity(item any, position int) string {
	fields, _ := item.(map[string]any)
	for _, name := range []string{"id", "containerId", "NodeId", "queuePath", "partitionName", "username", "name", "key", "state", "resourceName"} {
		if text, isText := fields[name].(string); isText {
			return text
		}
	}
	return strconv.Itoa(position)
}

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

// document gives XML the form of JSON. A name that is repeated becomes a list.
func (e element) document() any {
	if len(e.Children) == 0 {
		return e.Text
	}
	fields := map[string]any{}
	for _, attribute := range e.Attributes {
		fields["@"+attribute.Name.Local] = attribute.Value
	}
	for _, child := range e.Children {
		switch name := child.XMLName.Local; earlier := fields[name].(type) {
		case nil:
			fields[name] = child.document()
		case []any:
			fields[name] = append(earlier, child.document())
		default:
			fields[name] = []any{earlier, child.document()}
		}
	}
	return fields
}
