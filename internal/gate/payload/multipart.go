package payload

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"mime/multipart"
	"regexp"
	"strings"

	"sallyport/internal/gate/dom"
)

// maxParts ends the reading of a body with far more parts than can be listed.
const maxParts = 2 * MaxFields

var (
	plainType        = regexp.MustCompile(`(?i)^multipart/form-data; ?(charset=[\w-]+; ?)?boundary=([\w'+.-]+|"[\w'+.-]+")(; ?charset=[\w-]+)?$`)
	plainDisposition = regexp.MustCompile(`^form-data; name="([^"\x00]*)"(; filename="([^"\x00]*)")?$`)
	// Parsers differ on a backslash before a quote, and some look for parameters inside quotes.
	quotedTrick = regexp.MustCompile(`(?i)\\$|;\s*(file)?name\*?\s*=`)
	nameEscapes = strings.NewReplacer("%22", `"`, "%0D", "\r", "%0A", "\n")
)

// multipartScan checks that a body is, byte for byte, what a browser would
// write for the parts that were read. Only then do all servers read it alike.
type multipartScan struct {
	body      *io.SectionReader
	delimiter string
	offset    int64
	odd       bool
	content   string // a running digest of the parts
	buffer    []byte
}

// readMultipart returns a digest of the parts, and whether they are all that the body holds.
func (p *Payload) readMultipart(body *io.SectionReader, contentType, boundary string) (content string, plain bool) {
	p.format = multipartForm
	scan := &multipartScan{body: body, delimiter: "--" + boundary, odd: !plainType.MatchString(contentType), buffer: make([]byte, 64<<10)}
	delimiters := &occurrences{of: []byte(scan.delimiter)}
	parts := multipart.NewReader(io.TeeReader(fromStart(body), delimiters), boundary)
	count := 0
	for ; ; count++ {
		part, err := parts.NextRawPart()
		if err == io.EOF { // a wrapped EOF is a broken form
			break
		}
		if err != nil || count == maxParts || p.readPart(scan, part) != nil {
			scan.odd = true
			break
		}
	}
	scan.expect(scan.delimiter + "--")
	if scan.offset != body.Size() {
		scan.expect("\r\n")
	}
	// A delimiter inside a part starts another for a lenient server.
	plain = !scan.odd && scan.offset == body.Size() && delimiters.count == count+1
	p.Partial = p.Partial || !plain
	if !plain && count == 0 {
		p.markUnreadable()
	}
	return scan.content, plain
}

func (p *Payload) readPart(scan *multipartScan, part *multipart.Part) error {
	disposition, mediaType := part.Header.Get("Content-Disposition"), part.Header.Get("Content-Type")
	head := "Content-Disposition: " + disposition + "\r\n"
	if mediaType != "" {
		head += "Content-Type: " + mediaType + "\r\n"
	}
	scan.expect(scan.delimiter + "\r\n" + head + "\r\n")

	name, filename, isFile := part.FormName(), part.FileName(), part.FileName() != ""
	if m := plainDisposition.FindStringSubmatch(disposition); m != nil && !quotedTrick.MatchString(m[1]) && !quotedTrick.MatchString(m[3]) {
		name, filename, isFile = nameEscapes.Replace(m[1]), nameEscapes.Replace(m[3]), m[2] != ""
	} else {
		scan.odd = true
	}

	var value strings.Builder
	digest := sha256.New()
	if !isFile {
		if _, err := io.CopyBuffer(io.MultiWriter(digest, &value), io.LimitReader(part, int64(MaxText-p.textSize+1)), scan.buffer); err != nil {
			return err
		}
	}
	rest, err := io.CopyBuffer(digest, part, scan.buffer)
	if err != nil {
		return err
	}
	size, sum := int64(value.Len())+rest, hex.EncodeToString(digest.Sum(nil))
	scan.offset += size
	scan.expect("\r\n")
	scan.content = digestOf(scan.content, head, sum)

	switch {
	case !isFile:
		p.add(name, value.String())
		p.Partial = p.Partial || mediaType != ""
	case filename == "" && size == 0: // a file input that was left empty
		p.emptyFiles = append(p.emptyFiles, name)
	case p.reserve(name, len(filename)):
		p.Attachments = append(p.Attachments, dom.Attachment{Field: name, Name: filename, Size: size, SHA256: sum})
		// Servers may take the first for a field, and look for fields in the second.
		p.Partial = p.Partial || filename == "" || strings.HasPrefix(strings.ToLower(mediaType), "multipart/")
	}
	return nil
}

func (scan *multipartScan) expect(text string) {
	found := make([]byte, len(text))
	n, _ := scan.body.ReadAt(found, scan.offset) // a short read does not compare equal
	scan.odd = scan.odd || string(found[:n]) != text
	scan.offset += int64(len(text))
}

// occurrences counts a text in a stream.
type occurrences struct {
	of, tail []byte
	count    int
}

func (o *occurrences) Write(data []byte) (int, error) {
	o.tail = append(o.tail, data...)
	rest := o.tail
	for found := true; found; {
		var after []byte
		if _, after, found = bytes.Cut(rest, o.of); found {
			o.count, rest = o.count+1, after
		}
	}
	o.tail = append(o.tail[:0], rest[max(0, len(rest)-len(o.of)+1):]...)
	return len(data), nil
}
