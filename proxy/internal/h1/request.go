// Package h1 speaks HTTP/1. It reads requests strictly, since they are judged, and responses as tolerantly as Chromium does.
// Both are written out in the framing that they were read with, so the next reader cannot divide the bytes differently.
package h1

import (
	"bufio"
	"errors"
	"io"
	"net/textproto"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sallyport/proxy/internal/message"
)

// MaxRequestHead holds Chromium's longest URL, and headers.
const MaxRequestHead = 2<<20 + 256<<10 //limit:request-head

// ErrMalformed is a request that is not well-formed, or whose head is too long.
var ErrMalformed = errors.New("the request is not well-formed HTTP")

var errLongLine = errors.New("a line is too long")

// readLine takes the line's length from room, and returns it without its end.
func readLine(from *bufio.Reader, room *int) (string, error) {
	var long []byte
	for {
		part, err := from.ReadSlice('\n')
		if *room -= len(part); *room < 0 {
			return "", errLongLine
		}
		if err == bufio.ErrBufferFull || long != nil {
			long = append(long, part...)
			part = long
		}
		if err != bufio.ErrBufferFull {
			return strings.TrimSuffix(strings.TrimSuffix(string(part), "\n"), "\r"), err
		}
	}
}

// ReadRequest reads a request's head. Any error is ErrMalformed.
func ReadRequest(from *bufio.Reader) (*message.Request, error) {
	room := MaxRequestHead
	line, err := readLine(from, &room)
	parts := strings.SplitN(line, " ", 3)
	if err != nil || len(parts) != 3 || !httpguts.ValidHeaderFieldName(parts[0]) || !message.IsTarget(parts[1]) ||
		parts[2] != "HTTP/1.1" && parts[2] != "HTTP/1.0" {
		return nil, ErrMalformed
	}
	r := &message.Request{Method: parts[0], Target: parts[1], Version: parts[2], Fields: make(message.Fields, 0, 20)}
	var hosts, framings int
	for {
		if line, err = readLine(from, &room); err == nil && line == "" {
			break
		}
		name, value, found := strings.Cut(line, ":")
		f := message.Field{Name: name, Value: strings.Trim(value, " \t")}
		if err != nil || !found || !httpguts.ValidHeaderFieldName(name) || message.BreaksLine(value) {
			return nil, ErrMalformed
		}
		switch {
		case f.Is("Host"):
			r.Authority, hosts = f.Value, hosts+1
		case f.Is("Transfer-Encoding"):
			if r.Length, framings = -1, framings+1; !strings.EqualFold(f.Value, "chunked") || r.Version != "HTTP/1.1" {
				return nil, ErrMalformed
			}
		case f.Is("Content-Length"):
			if r.Length, framings = parseLength(f.Value), framings+1; r.Length < 0 {
				return nil, ErrMalformed
			}
			fallthrough
		default:
			r.Fields = append(r.Fields, f)
		}
	}
	if hosts > 1 || framings > 1 {
		return nil, ErrMalformed
	}
	splitAbsolute(r)
	return r, nil
}

// splitAbsolute reads a target that names its own scheme and host, which outrank the Host header.
func splitAbsolute(r *message.Request) {
	scheme, rest, found := strings.Cut(r.Target, "://")
	if !found || strings.ContainsAny(scheme, "/?") {
		return
	}
	end := strings.IndexAny(rest+"/", "/?")
	r.Scheme, r.Authority, r.Target = strings.ToLower(scheme), rest[:end], "/"+strings.TrimPrefix(rest[end:], "/")
}

// parseLength returns -1 for anything but digits.
func parseLength(text string) int64 {
	length, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return -1
	}
	return int64(length)
}

// writeRequest leaves errors of the connection to the caller's Flush. Its own error is the body's.
func writeRequest(to *bufio.Writer, r *message.Request) error {
	version := r.Version
	if version == message.HTTP2 {
		version = "HTTP/1.1"
	}
	writeLine(to, r.Method, " ", r.Target, " ", version)
	writeLine(to, "Host: ", r.Authority)
	announced := false
	for _, f := range r.Fields {
		if r.Version == message.HTTP2 {
			f.Name = textproto.CanonicalMIMEHeaderKey(f.Name)
		}
		if f.Is("Content-Length") {
			if announced || r.Length < 0 {
				continue
			}
			f.Value, announced = strconv.FormatInt(r.Length, 10), true
		}
		writeLine(to, f.Name, ": ", f.Value)
	}
	if r.Length < 0 {
		writeLine(to, "Transfer-Encoding: chunked")
	} else if r.Length > 0 && !announced {
		writeLine(to, "Content-Length: ", strconv.FormatInt(r.Length, 10))
	}
	writeLine(to)
	if r.Length >= 0 {
		_, err := io.CopyN(to, r.Body, r.Length)
		return err
	}
	if _, err := io.Copy(flushedChunks{to}, r.Body); err != nil {
		return err
	}
	writeLastChunk(to, nil)
	return nil
}

func writeLine(to *bufio.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = to.WriteString(part)
	}
	_, _ = to.WriteString("\r\n")
}
