// Package message holds HTTP requests and responses as they were sent, whichever version carried them.
package message

import (
	"context"
	"io"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"sync"
)

// Buffer is what a body is copied through.
type Buffer [64 << 10]byte

// Buffers holds each *Buffer that is not in use.
var Buffers = sync.Pool{New: func() any { return new(Buffer) }}

// Field is one header line, in its sender's spelling.
type Field struct{ Name, Value string }

// Is compares the name, in any case.
func (f Field) Is(name string) bool {
	return len(f.Name) == len(name) && strings.EqualFold(f.Name, name)
}

// Fields are a message's header lines, in their order.
type Fields []Field

// Request is a request whose framing has been checked. Host and Transfer-Encoding are not among its fields.
type Request struct {
	Method string
	// Scheme is "" unless the request names one, as HTTP/2 and a request to a proxy do.
	Scheme, Authority string
	// Target is the path and query, or whatever else stood in their place.
	Target string
	// Version is HTTP/1.0, HTTP/1.1 or HTTP/2.
	Version string
	Fields  Fields
	// Length is -1 if it is not known before the body ends.
	Length int64
	Body   io.Reader
	// Weight is the priority that HTTP/2 gave it, or 0.
	Weight uint8

	// Inform gets each interim response.
	Inform func(*Response)
	// BeforeWait is called by the response's reader before it waits for the origin.
	BeforeWait func()
}

// HTTP2 is a Request's Version.
const HTTP2 = "HTTP/2"

// Response is a response's head, and its body without framing.
type Response struct {
	Status int
	// Line is the status line of HTTP/1. It is "" for HTTP/2, and for HTTP/0.9, which is Headless.
	Line     string
	Headless bool
	Fields   Fields
	// UntilClose says that only the end of the connection ends the body.
	UntilClose bool
	// Body must be closed. After a switch of protocols it can be written to as well.
	Body io.ReadCloser
	// Trailer is set once the body has been read.
	Trailer Fields
}

// Handler answers a request before it returns. ctx ends if the sender leaves.
type Handler func(ctx context.Context, r *Request, w Reply)

// Reply is the way back to a request's sender.
type Reply interface {
	// Head sends an interim or the final head. It does not read res.Body.
	Head(res *Response) error
	io.Writer
	// Flush sends what has been written so far.
	Flush()
	End(trailer Fields) error
	// Break fails the request in place of End. Unless it is repeatable, Chromium will not send it again by itself.
	Break(cause *Failure, repeatable bool)
}

// Get returns the first value of a name, or "".
func (all Fields) Get(name string) string {
	if i := slices.IndexFunc(all, func(f Field) bool { return f.Is(name) }); i >= 0 {
		return all[i].Value
	}
	return ""
}

// List returns the comma-separated members of every field of a name.
func (all Fields) List(name string) (members []string) {
	for _, f := range all {
		if f.Is(name) {
			for member := range strings.SplitSeq(f.Value, ",") {
				members = append(members, strings.Trim(member, " \t"))
			}
		}
	}
	return members
}

// Lists reports whether member is among a name's, in any case.
func (all Fields) Lists(name, member string) bool {
	return slices.ContainsFunc(all.List(name), func(m string) bool { return strings.EqualFold(m, member) })
}

// Header is the fields in the form in which they are judged and changed.
func (all Fields) Header() http.Header {
	h, values := make(http.Header, len(all)), make([]string, len(all))
	for i, f := range all {
		name := textproto.CanonicalMIMEHeaderKey(f.Name)
		if values[i] = f.Value; h[name] == nil {
			h[name] = values[i : i+1 : i+1]
		} else {
			h[name] = append(h[name], f.Value)
		}
	}
	return h
}

// Arrange gives h the order and spelling that it had as these fields. What is new in it comes last. It empties h.
func (all Fields) Arrange(h http.Header) Fields {
	arranged := make(Fields, 0, len(all)+1)
	for _, f := range all {
		name := textproto.CanonicalMIMEHeaderKey(f.Name)
		if values := h[name]; len(values) > 0 {
			arranged, h[name] = append(arranged, Field{f.Name, values[0]}), values[1:]
		}
	}
	known := len(arranged)
	for name, values := range h {
		for _, value := range values {
			arranged = append(arranged, Field{name, value})
		}
	}
	clear(h)
	slices.SortStableFunc(arranged[known:], func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	return arranged
}

// BreaksLine is true for text that would end a header line early.
func BreaksLine(text string) bool { return strings.ContainsAny(text, "\x00\r\n") }

// IsTarget is true for text that can stand between the two spaces of a request line.
func IsTarget(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c == 0x7f })
}
