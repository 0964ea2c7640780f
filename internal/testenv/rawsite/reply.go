package rawsite

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http2"
)

// Field is a header's name and value.
type Field [2]string

// readable lets a page of any origin see all of a response.
var readable = []Field{
	{"Access-Control-Allow-Origin", "*"}, {"Access-Control-Expose-Headers", "*"}, {"Timing-Allow-Origin", "*"},
	{"Content-Type", "text/plain"}, {"X-Content-Type-Options", "nosniff"},
}

// withReadable puts before fields each of readable that they lack.
func withReadable(fields []Field) []Field {
	return append(slices.DeleteFunc(slices.Clone(readable), func(r Field) bool {
		return slices.ContainsFunc(fields, func(f Field) bool { return f[0] == r[0] })
	}), fields...)
}

// Lines returns the HTTP/1 header lines that make a response readable, and then these.
func Lines(fields ...Field) string {
	var lines strings.Builder
	for _, f := range withReadable(fields) {
		lines.WriteString(f[0] + ": " + f[1] + "\r\n")
	}
	return lines.String()
}

// Headers is Lines for HTTP/2. It leaves the case of the given names alone.
func Headers(status string, fields ...Field) Frame {
	all := withReadable(fields)
	for i := range len(all) - len(fields) {
		all[i][0] = strings.ToLower(all[i][0])
	}
	return Frame{Type: http2.FrameHeaders, Fields: append([]Field{{":status", status}}, all...)}
}

// Reply is a well-formed, readable answer in either protocol.
func Reply(status int, body string, fields ...Field) Answer {
	fields = append(slices.Clone(fields), Field{"Content-Length", strconv.Itoa(len(body))})
	headers := Headers(strconv.Itoa(status), fields...)
	for i := range headers.Fields {
		headers.Fields[i][0] = strings.ToLower(headers.Fields[i][0])
	}
	return Answer{First: Part{
		Bytes:  fmt.Sprintf("HTTP/1.1 %d %s\r\n%s\r\n%s", status, http.StatusText(status), Lines(fields...), body),
		Frames: []Frame{headers, {Data: body, Last: true}},
	}}
}
