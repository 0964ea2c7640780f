package payload

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"
)

const formType = "application/x-www-form-urlencoded"

// readBody decodes the body, and returns a text that differs for any other content.
func (p *Payload) readBody(header http.Header, body *io.SectionReader) string {
	types, codings := header.Values("Content-Type"), header.Values("Content-Encoding")
	digest := sha256.New()
	size, err := io.CopyN(digest, fromStart(body), body.Size())
	p.Size, p.Digest = body.Size(), hex.EncodeToString(digest.Sum(nil))
	content := fmt.Sprintf("%q %q %d %s", types, codings, p.Size, p.Digest)
	if p.Size == 0 {
		return content
	}
	mediaType, params, known := contentType(types)
	p.charset = params["charset"]
	if err != nil || size != p.Size || !known {
		p.markUnreadable()
		return content
	}
	if coding := strings.ToLower(strings.Join(codings, ",")); coding != "" && coding != "identity" {
		if body = p.decompress(coding, body); body == nil {
			p.markUnreadable()
			return content
		}
	}
	if mediaType != "multipart/form-data" {
		p.readText(mediaType, body)
	} else if parts, plain := p.readMultipart(body, types[0], params["boundary"]); plain && !p.compressed {
		return fmt.Sprintf("parts %q %s", p.charset, parts)
	}
	return content
}

func fromStart(body *io.SectionReader) io.Reader { return io.NewSectionReader(body, 0, body.Size()) }

func contentType(values []string) (mediaType string, params map[string]string, known bool) {
	if len(values) == 0 || len(values) == 1 && values[0] == "" {
		return "", nil, true
	}
	mediaType, params, err := mime.ParseMediaType(values[0])
	return mediaType, params, err == nil && len(values) == 1
}

func (p *Payload) markUnreadable() { p.format, p.Partial = unreadable, true }

// decompress returns nil for a coding other than gzip, broken data, or more than MaxText.
func (p *Payload) decompress(coding string, body *io.SectionReader) *io.SectionReader {
	packed, ok := readAll(fromStart(body))
	if !ok || coding != "gzip" && coding != "x-gzip" {
		return nil
	}
	rest := bytes.NewReader(packed)
	stream, err := gzip.NewReader(rest)
	if err != nil {
		return nil
	}
	stream.Multistream(false)
	data, ok := readAll(stream)
	if !ok {
		return nil
	}
	p.compressed = true
	// A server that ignores the coding would read the gzip header's own texts.
	p.Partial = p.Partial || rest.Len() > 0 || stream.Name != "" || stream.Comment != "" || len(stream.Extra) > 0
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func readAll(r io.Reader) ([]byte, bool) {
	data, err := io.ReadAll(io.LimitReader(r, MaxText+1))
	return data, err == nil && len(data) <= MaxText
}

// readText takes JSON for JSON under any type, since many servers do.
func (p *Payload) readText(mediaType string, body *io.SectionReader) {
	if body.Size() > MaxText {
		p.markUnreadable()
		return
	}
	data := make([]byte, body.Size())
	if _, err := io.ReadFull(fromStart(body), data); err != nil {
		p.markUnreadable()
		return
	}
	text := string(data)
	p.searchForMethod(text, mediaType)
	switch {
	case (p.engineIO || p.method == Message) && p.readFraming(text):
	case IsJSON(text):
		p.readJSON(text)
		p.Partial = p.Partial || mediaType == formType && strings.Contains(text, "&") || !isASCII(text) && !isUTF8Label(p.charset)
	case mediaType == formType:
		p.readForm(text)
	case utf8.ValidString(text) && !strings.ContainsFunc(text, isBinary):
		p.format = plainText
		p.add(WholeBody, text)
		p.Partial = p.Partial || strings.HasPrefix(mediaType, "multipart/") || strings.HasSuffix(mediaType, "json") && !isJSONValue(text)
	default:
		p.markUnreadable()
	}
}

func isBinary(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n\f", r) }
