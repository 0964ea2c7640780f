// Package payload decodes what a request carries, names its operations, and compares it with what a
// person was shown. It does no I/O beyond reading the body that it is given.
package payload

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"sallyport/internal/gate/dom"
)

// Limits on what is decoded. Past one, a payload is Partial. A file's content does not count.
const (
	MaxText   = 32 << 20 // bytes of a body that is not multipart, and of all names and values //limit:decoded-text
	MaxFields = 20_000   // fields and attachments //limit:decoded-fields
	maxName   = 4096
)

// Names in Fields of what is no field of the body.
const (
	QueryPrefix  = "?"
	HeaderPrefix = "header "
	WholeBody    = "(body)"
)

type format int

const (
	noBody format = iota
	urlEncoded
	multipartForm
	jsonText
	plainText
	unreadable
)

// Head is a request without its body.
type Head struct {
	Method string
	URL    *url.URL
	Header http.Header
}

// Payload is a decoded request.
type Payload struct {
	// Fields holds the headers that pick a function, then the query's parameters, then the body's fields, all in UTF-8.
	Fields      []dom.Entry
	Headers     []dom.Entry // the others that a script has set
	Attachments []dom.Attachment
	Operations  []Operation // never empty
	Size        int64
	Digest      string // SHA-256 of the body as sent, in hex
	// Partial says that not all of it is in Fields, or that a server might read it otherwise.
	Partial bool
	// Text is what is printable in a body that cannot be decoded.
	Text string
	// SpelledOut has the hashes of the persisted queries that come with their text.
	SpelledOut []string

	method, host, path, rawQuery string
	header                       http.Header
	selectors, query, body       []dom.Entry         // in the bytes that were sent
	leaves                       []leaf              // of the last of body, if that is JSON
	arguments                    []dom.Entry         // written out in a GraphQL document
	emptyFiles                   []string            // names of file inputs that were sent empty
	aliases                      []dom.Entry         // GraphQL arguments, each with the variable that fills it
	documents                    map[string][]string // the values that are GraphQL documents, with their root fields
	formOverrides                []string            // as a lenient server finds them
	format                       format
	charset                      string // as the request declares it
	compressed, engineIO         bool
	searched                     bool // BodyOverrides is complete, even if Fields is not
	oddQuery                     bool // servers differ on the query's parameters
	textSize, parsed, laidOut    int
	content                      string // differs for any other body
}

// Decode reads a request, whose body may be nil. It never fails: what it cannot
// read becomes one field that says so, with size and digest.
func Decode(r Head, body *io.SectionReader) Payload {
	r.URL = cmp.Or(r.URL, &url.URL{})
	p := Payload{method: r.Method, host: hostOf(r.URL), path: pathOf(r.URL), header: r.Header, engineIO: isEngineIO(r.URL)}
	if body == nil {
		body = io.NewSectionReader(strings.NewReader(""), 0, 0)
	}
	if r.Method != Message { // Its socket's query was sent once, with the handshake.
		p.rawQuery = r.URL.RawQuery
		p.readHeaders(r.Header)
		p.readQuery(p.rawQuery)
	}
	if p.content = p.readBody(r.Header, body); p.format == unreadable {
		p.Text = findText(body)
	}
	p.listFields()
	p.readOperations(r.URL)
	return p
}

// DecodeBytes is Decode for a body in memory.
func DecodeBytes(r Head, body []byte) Payload {
	return Decode(r, io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body))))
}

// add keeps a field of the body, and reports whether there was room.
func (p *Payload) add(name, value string) bool {
	if !p.reserve(name, len(value)) {
		return false
	}
	p.body = append(p.body, dom.Entry{Name: name, Value: value})
	return true
}

func (p *Payload) reserve(name string, size int) bool {
	if len(p.query)+len(p.body)+len(p.Attachments) >= MaxFields || len(name) > maxName || p.textSize+len(name)+size > MaxText {
		p.Partial = true
		return false
	}
	p.textSize += len(name) + size
	return true
}

func (p *Payload) listFields() {
	toText := p.textDecoder()
	list := func(prefix string, entries []dom.Entry) {
		for _, e := range entries {
			p.Fields = append(p.Fields, dom.Entry{Name: prefix + toText(e.Name), Value: toText(e.Value)})
		}
	}
	list(HeaderPrefix, p.selectors)
	list(QueryPrefix, p.query)
	list("", p.body)
	for i, a := range p.Attachments {
		p.Attachments[i].Field, p.Attachments[i].Name = toText(a.Field), toText(a.Name)
	}
	if p.Partial {
		says := "not all of it is shown, or a server might read it otherwise"
		if p.format == unreadable {
			says = "cannot be decoded"
		}
		p.Fields = append(p.Fields, dom.Entry{Name: WholeBody, Value: fmt.Sprintf("%s: %d bytes, SHA-256 %s", says, p.Size, p.Digest)})
	}
}

// parameters returns the query's and the body's fields, as text.
func (p Payload) parameters() []dom.Entry {
	return p.Fields[len(p.selectors):][:len(p.query)+len(p.body)]
}

// Describes is true for the last of a partial payload's Fields, which is our text and was not sent.
func (p Payload) Describes(e dom.Entry) bool {
	return p.Partial && e == p.Fields[len(p.Fields)-1]
}

// Fingerprint is equal for the same method, address and content, whatever the
// multipart boundary. It covers passwords too, so it does not belong in the record.
func (p Payload) Fingerprint() string { return p.FingerprintAt(nil) }

// FingerprintAt is the Fingerprint that the request would have at another address. nil is its own.
func (p Payload) FingerprintAt(u *url.URL) string {
	if u != nil {
		p.host, p.path, p.rawQuery = hostOf(u), pathOf(u), u.RawQuery
	}
	return digestOf(p.method, p.host, p.path, p.rawQuery, fmt.Sprintf("%q %q", p.selectors, p.Headers), p.content)
}

// Memory is about how many bytes the payload keeps.
func (p Payload) Memory() int64 {
	const perEntry = 64
	return int64(p.textSize + len(p.Text) + perEntry*(2*len(p.Fields)+len(p.leaves)+p.laidOut+len(p.Attachments)+len(p.arguments)+len(p.aliases)))
}

// digestOf hashes texts so that no other list of texts has the same input.
func digestOf(texts ...string) string {
	h := sha256.New()
	for _, text := range texts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(text), text) // a hash never fails
	}
	return hex.EncodeToString(h.Sum(nil))
}
