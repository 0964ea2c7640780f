package learn

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
)

const exportAgain = "export it again from the browser's network panel, or with Playwright's record_har_path"

var methodSyntax = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]*$`)

// ReadHAR learns from a HAR file, one entry at a time. After an error the evidence is incomplete.
func (e *Evidence) ReadHAR(name string, file io.Reader) error {
	buffered := bufio.NewReaderSize(file, 64<<10)
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte("PK")) || bytes.Equal(start, []byte{0x1f, 0x8b}) {
		return fmt.Errorf("%s is compressed; unpack it, and give the .har file inside", name)
	}
	text := &truncatingReader{source: transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))}
	// Browsers put bodies into a HAR as they came, valid UTF-8 or not.
	decoder := jsontext.NewDecoder(text, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	entries, found := 0, false
	err := within(decoder, "log", func() error {
		return within(decoder, "entries", func() error {
			found = true
			return each(decoder, '[', func() error {
				var entry harEntry
				if err := json.UnmarshalDecode(decoder, &entry); err != nil {
					return err
				}
				// A mangled GET would otherwise count as a write.
				if entry.Request.URL == "" || !methodSyntax.MatchString(entry.Request.Method) {
					return errors.New("the next entry lacks a usable request.url or request.method")
				}
				entries++
				e.readEntry(&entry)
				return nil
			})
		})
	})
	if err == nil {
		if _, end := decoder.ReadToken(); !errors.Is(end, io.EOF) {
			return fmt.Errorf("%s has text after the end of its HAR; give each HAR a file and a --har of its own", name)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s cannot be read as a HAR, after %s: %s; %s", name, counted(entries, "request"), problem(err), exportAgain)
	case !found:
		return fmt.Errorf("%s is not a HAR, since it has no log.entries; %s", name, exportAgain)
	}
	e.sources = append(e.sources, fmt.Sprintf("%s: %s", name, counted(entries, "request")))
	return nil
}

// problem leaves out the decoder's own words, which may quote a value.
func problem(err error) string {
	var syntax *jsontext.SyntacticError
	var meaning *json.SemanticError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the file is empty or cut short"
	case errors.As(err, &syntax):
		return "it is not valid JSON"
	case errors.As(err, &meaning):
		return "a value has the wrong type at " + plaintext.Line(string(meaning.JSONPointer), maxName)
	}
	return err.Error()
}

// each calls read until the object or array that comes next has ended.
func each(decoder *jsontext.Decoder, opener jsontext.Kind, read func() error) error {
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != opener {
		return fmt.Errorf("expected %q at %q", rune(opener), plaintext.Line(string(decoder.StackPointer()), maxName))
	}
	for kind := decoder.PeekKind(); kind != ']' && kind != '}'; kind = decoder.PeekKind() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

// within calls read at one member of the object that comes next, and skips the others.
func within(decoder *jsontext.Decoder, member string, read func() error) error {
	return each(decoder, '{', func() error {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if name.String() == member {
			return read()
		}
		return decoder.SkipValue()
	})
}

// harText is a string, or empty for any other value, which is skipped and not held.
type harText string

// UnmarshalJSONFrom reads one value.
func (t *harText) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, (*string)(t))
}

var sortingHeaders = strings.Fields("sec-fetch-dest sec-fetch-mode sec-purpose content-type content-disposition upgrade sallyport-reason")

// harHeaders holds the few headers that sorting needs and those that pick a function, by their names in lower case.
type harHeaders map[string]string

// UnmarshalJSONFrom drops every other header as it is read.
func (h *harHeaders) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*h = harHeaders{}
	return each(decoder, '[', func() error {
		var header struct {
			Name  string  `json:"name"`
			Value harText `json:"value"`
		}
		err := json.UnmarshalDecode(decoder, &header)
		if name := strings.ToLower(header.Name); slices.Contains(sortingHeaders, name) || payload.IsSelectorHeader(name) && len(*h) < maxOperations {
			(*h)[name] = string(header.Value)
		}
		return err
	})
}
