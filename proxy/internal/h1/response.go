package h1

import (
	"bufio"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sallyport/proxy/internal/message"
)

// The limits are Chromium's.
const (
	maxResponseHead = 256 << 10 //limit:response-head
	maxJunk         = 4         // bytes before the status line
)

var errTruncated = message.Fail("ERR_RESPONSE_HEADERS_TRUNCATED", "the connection closed within the response's headers")

// readHead reads a response's head as Chromium does. odd says that it was not well-formed.
// A head that the connection's end cuts short counts only without TLS.
func readHead(from *bufio.Reader, secure bool) (res *message.Response, odd bool, err error) {
	junk, err := findStatusLine(from, secure)
	if err != nil {
		return nil, true, err
	} else if junk < 0 {
		return &message.Response{Status: http.StatusOK, Headless: true}, true, nil
	}
	_, _ = from.Discard(junk) // They have been peeked at.
	odd = junk > 0
	lines := make([]string, 0, 16)
	for room := maxResponseHead; err == nil; {
		var line string
		switch line, err = readLine(from, &room); {
		case errors.Is(err, errLongLine):
			return nil, true, message.Fail("ERR_RESPONSE_HEADERS_TOO_BIG", "the response's headers are longer than 256 KiB")
		case ended(err) && secure:
			return nil, true, errTruncated
		case err != nil && !ended(err):
			return nil, true, err
		case strings.Contains(line, "\x00"):
			return nil, true, message.Fail("ERR_INVALID_HTTP_RESPONSE", "the response's headers hold a NUL byte")
		case err == nil && line == "":
			res, tidy := parseHead(lines)
			return res, odd || !tidy, nil
		case strings.Contains(line, "\r"):
			lines, odd = append(lines, strings.FieldsFunc(line, func(c rune) bool { return c == '\r' })...), true
		case line != "":
			lines = append(lines, line)
		}
	}
	res, _ = parseHead(lines)
	return res, true, nil
}

// findStatusLine returns how many bytes precede it, or -1 if the response has none.
func findStatusLine(from *bufio.Reader, secure bool) (junk int, err error) {
	for junk = 0; junk <= maxJunk; junk++ {
		start, err := from.Peek(junk + len("http"))
		if ended(err) && len(start) > 0 && secure {
			return 0, errTruncated
		} else if ended(err) && len(start) > 0 {
			return -1, nil
		} else if err != nil {
			return 0, err
		}
		if strings.EqualFold(string(start[junk:]), "http") {
			return junk, nil
		}
	}
	return -1, nil
}

func parseHead(lines []string) (res *message.Response, tidy bool) {
	res = &message.Response{Line: lines[0], Status: parseStatus(lines[0]), Fields: make(message.Fields, 0, len(lines))}
	tidy = strings.HasPrefix(res.Line, "HTTP/1.")
	for i := 1; i < len(lines); i++ {
		line := lines[i]
		if strings.IndexByte(line, ':') > 0 && !isIndented(line) && i+1 < len(lines) && isIndented(lines[i+1]) {
			folded := []string{line}
			for ; i+1 < len(lines) && isIndented(lines[i+1]); i++ {
				folded = append(folded, strings.TrimLeft(lines[i+1], " \t"))
			}
			line, tidy = strings.Join(folded, " "), false
		}
		f, ok := parseField(line)
		if tidy = tidy && ok && line[len(f.Name)] == ':'; ok {
			res.Fields = append(res.Fields, f)
		}
	}
	return res, tidy
}

func isIndented(line string) bool { return line[0] == ' ' || line[0] == '\t' }

func parseField(line string) (f message.Field, ok bool) {
	name, value, found := strings.Cut(line, ":")
	f = message.Field{Name: strings.TrimRight(name, " \t"), Value: strings.Trim(value, " \t")}
	return f, found && httpguts.ValidHeaderFieldName(f.Name)
}

// parseStatus takes a line without a number for a 200.
func parseStatus(line string) int {
	_, rest, _ := strings.Cut(line, " ")
	rest = strings.TrimLeft(rest, " ")
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	if digits == "" {
		return http.StatusOK
	}
	status, _ := strconv.ParseInt(digits, 10, 32) // One that is too large becomes the largest.
	return int(status)
}

var versionSyntax = regexp.MustCompile(`^(?i:http)/([0-9])[^.]*\.([0-9])`)

// isModern is true from HTTP/1.1 on. A version that cannot be read counts as 1.0.
func isModern(line string) bool {
	if strings.HasPrefix(line, "HTTP/1.1") {
		return true
	}
	digits := versionSyntax.FindStringSubmatch(line)
	return digits != nil && digits[1]+digits[2] >= "11"
}

// InChunks reports whether a response's body is read as chunks.
func InChunks(res *message.Response) bool {
	return isModern(res.Line) && res.Fields.Lists("Transfer-Encoding", "chunked")
}

// bodyLength is the length of the body behind a head, or chunked, or untilClose. It serves reading and writing alike.
func bodyLength(method string, res *message.Response) (length int64, odd bool, err error) {
	inChunks := InChunks(res)
	lengths := res.Fields.List("Content-Length")
	if !inChunks && slices.ContainsFunc(lengths, func(l string) bool { return l != lengths[0] }) {
		return 0, true, message.Fail("ERR_RESPONSE_HEADERS_MULTIPLE_CONTENT_LENGTH", "the response announces two different lengths")
	}
	if inChunks && strings.Contains(strings.Join(res.Fields.List("Transfer-Encoding"), ""), `"`) { // Chromium sees no list within quotes.
		return 0, true, message.Fail("ERR_INVALID_HTTP_RESPONSE", "the response's Transfer-Encoding can be read in two ways")
	}
	switch status := res.Status; {
	case res.Headless:
		return untilClose, true, nil
	case method == http.MethodHead, status/100 == 1, status == http.StatusNoContent, status == http.StatusResetContent, status == http.StatusNotModified:
		return 0, status == http.StatusResetContent && (inChunks || len(lengths) == 0 || lengths[0] != "0"), nil
	case inChunks:
		return chunked, len(lengths) > 0 || len(res.Fields.List("Transfer-Encoding")) > 1, nil
	case len(lengths) > 0 && parseLength(lengths[0]) >= 0:
		return parseLength(lengths[0]), len(lengths) > 1 || res.Fields.Get("Transfer-Encoding") != "", nil
	}
	return untilClose, false, nil
}

// keepsAlive reports whether a message leaves its connection open for another.
func keepsAlive(modern bool, fields message.Fields) bool {
	return !fields.Lists("Connection", "close") && (modern || fields.Lists("Connection", "keep-alive"))
}
