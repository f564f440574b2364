package rest

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"

	"capstan/proto/apipb"
)

const (
	jsonType = "application/json"
	xmlType  = "application/xml"
	// maxReply leaves room within what one replica can pass to another.
	maxReply = 60 << 20
)

// A reply has a document, which can be written as JSON or XML, or a text, or neither.
type reply struct {
	// status is 200 if it is not set.
	status  int
	headers map[string]string
	// root names the document in XML. JSON has the name too, unless it is bare. Without a name there is only JSON.
	root     string
	bare     bool
	document object
	text     []byte
	compress bool
}

func wrapped(root string, document object) reply { return reply{root: root, document: document} }

func bare(root string, document object) reply {
	return reply{root: root, document: document, bare: true}
}

func plain(text string) reply {
	return reply{text: []byte(text), headers: map[string]string{"Content-Type": "text/plain;charset=utf-8"}}
}

func redirect(status int, to string) reply {
	return reply{status: status, headers: map[string]string{"Location": to}}
}

// formatOf chooses XML only for a caller who prefers it to JSON.
func formatOf(r *http.Request) string {
	format, best := jsonType, 0.0
	for item := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), ",") {
		kind, parameters, _ := strings.Cut(item, ";")
		quality := 1.0
		if _, given, has := strings.Cut(parameters, "q="); has {
			quality, _ = strconv.ParseFloat(strings.TrimSpace(given), 64) // What is no number counts as 0.
		}
		if kind = strings.TrimSpace(kind); (kind == jsonType || kind == xmlType) && quality > best {
			format, best = kind, quality
		}
	}
	return format
}

// render writes a reply out. It runs outside the scheduler's lock.
func render(format string, r reply) *apipb.GatewayReply {
	rendered := &apipb.GatewayReply{Status: uint32(cmp.Or(r.status, http.StatusOK)), Headers: r.headers, Body: r.text}
	if r.document == nil {
		return rendered
	}
	if r.root == "" || format != xmlType {
		format = jsonType
	}
	rendered.Headers = map[string]string{"Content-Type": format + ";charset=utf-8"}
	// Nothing can fail in writing to memory.
	var body bytes.Buffer
	if r.compress {
		packer, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
		r.encode(packer, format)
		_ = packer.Close()
		rendered.Headers["Content-Encoding"], rendered.Headers["Vary"] = "gzip", "Accept-Encoding"
	} else {
		r.encode(&body, format)
	}
	if rendered.Body = body.Bytes(); body.Len() > maxReply {
		return render(format, failure(badRequest.with("the reply would have over %d MiB even when compressed; ask for less", maxReply>>20)))
	}
	return rendered
}

func (r reply) encode(to io.Writer, format string) {
	e := encoder{bufio.NewWriter(to)}
	switch {
	case format == xmlType:
		e.put(`<?xml version="1.0" encoding="UTF-8"?>`)
		e.xml(r.root, r.document)
	case r.bare:
		e.json(r.document)
	default:
		e.json(object{{r.root, r.document}})
	}
	_ = e.Flush()
}
