package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"sallyport/internal/gate/dom"
)

var fuzzedTypes = []string{formType, "application/json", "multipart/form-data; boundary=B", "text/plain", formType + "; charset=shift_jis"}

func fuzzedRequest(kind uint8) Head {
	return Head{Method: http.MethodPost, URL: &url.URL{Path: "/"}, Header: http.Header{"Content-Type": {fuzzedTypes[int(kind)%len(fuzzedTypes)]}}}
}

func decodeBytes(r Head, body []byte) Payload {
	return Decode(r, io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body))))
}

func addBodies(add func(kind uint8, body []byte)) {
	const start = "--B\r\nContent-Disposition: form-data; name="
	for kind, bodies := range [][]string{
		{"a=1&b=x+%C3%A9&a=", "a=1;b=%zz", "_charset_=koi8-r&a=%E9", "query=mutation{pay(to:$a,n:[1])}"},
		{`{"a":[1.50,{"b":null},[]],"c":"\u00e9"}`, `{"a":1,"a":2}`, `"text"`},
		{start + "\"a\"\r\n\r\nold\r\n" + start + "\"f\"; filename=\"x.txt\"\r\nContent-Type: text/plain\r\n\r\nfile\r\n--B--\r\n"},
		{"a=1\nb=2"},
		{"a=%82%A0"},
	} {
		for _, body := range bodies {
			add(uint8(kind), []byte(body))
		}
	}
}

// serverValues lists what Go's own decoders find in a body: values, and the sizes of files.
func serverValues(f format, body []byte) (values []string, err error) {
	switch f {
	case urlEncoded:
		form, err := url.ParseQuery(string(body))
		for _, list := range form {
			values = append(values, list...)
		}
		return values, err
	case multipartForm:
		parts := multipart.NewReader(bytes.NewReader(body), "B")
		for {
			part, err := parts.NextPart()
			if err == io.EOF {
				return values, nil
			} else if err != nil {
				return nil, err
			}
			content, err := io.ReadAll(part)
			if err != nil {
				return nil, err
			}
			if part.FileName() != "" {
				values = append(values, fmt.Sprint(len(content), " bytes"))
			} else if len(content) > 0 {
				values = append(values, string(content))
			}
		}
	case jsonText:
		var walk func(any)
		walk = func(value any) {
			switch v := reflect.ValueOf(value); v.Kind() {
			case reflect.Map, reflect.Slice:
				for _, child := range v.Seq2() {
					walk(child.Interface())
				}
			case reflect.String, reflect.Bool:
				values = append(values, fmt.Sprint(value))
			}
		}
		var root any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		err = decoder.Decode(&root)
		walk(root)
	}
	return values, err
}

// FuzzDecode checks that a payload which is not Partial shows all that a server would find.
func FuzzDecode(f *testing.F) {
	addBodies(func(kind uint8, body []byte) { f.Add(kind, body) })
	f.Fuzz(func(t *testing.T, kind uint8, body []byte) {
		r := fuzzedRequest(kind)
		p := decodeBytes(r, body)
		for _, field := range p.Fields {
			if !utf8.ValidString(field.Name) || !utf8.ValidString(field.Value) {
				t.Fatalf("%q is not text", field)
			}
		}
		if p.Fingerprint() == decodeBytes(r, append(slices.Clone(body), 'x')).Fingerprint() {
			t.Fatal("a longer body has the same fingerprint")
		}
		for i, pattern := range p.Patterns(nil) {
			if o := p.Operations[i]; !pattern.Admits(o) || !pattern.MayMatch(o) {
				t.Fatalf("%+v is not its own operation's pattern", pattern)
			}
		}
		if p.Partial {
			if p.Fields[len(p.Fields)-1].Name != WholeBody {
				t.Fatal("nothing says that it is partial")
			}
			return
		}
		var shown []string
		for _, e := range p.body {
			shown = append(shown, e.Value)
		}
		for _, a := range p.Attachments {
			shown = append(shown, fmt.Sprint(a.Size, " bytes"))
		}
		values, err := serverValues(p.format, body)
		if err != nil {
			t.Fatalf("taken as whole, though a server fails on it: %v", err)
		}
		for _, value := range values {
			at := slices.Index(shown, value)
			if at < 0 {
				t.Fatalf("a server finds %q, which is not shown", value)
			}
			shown = slices.Delete(shown, at, at+1)
		}
	})
}

// FuzzReplace checks that a password, whatever it holds, changes one field and adds none.
func FuzzReplace(f *testing.F) {
	addBodies(func(kind uint8, body []byte) { f.Add(kind, body, uint8(0), "p&q=\"é\r\n--B") })
	addBodies(func(kind uint8, body []byte) { f.Add(kind, body, uint8(0), "new") })
	f.Fuzz(func(t *testing.T, kind uint8, body []byte, index uint8, value string) {
		r, original := fuzzedRequest(kind), slices.Clone(body)
		changed, ok := Replace(r, body, int(index), value)
		if !bytes.Equal(body, original) || !ok && changed != nil {
			t.Fatal("the body was changed in place, or returned after a failure")
		}
		if !ok {
			return
		}
		before, after := decodeBytes(r, body), decodeBytes(r, changed)
		want := slices.Clone(before.BodyFields())
		want[index] = dom.Entry{Name: want[index].Name, Value: value}
		if _, err := serverValues(after.format, changed); err != nil || after.format != before.format || !slices.Equal(after.BodyFields(), want) {
			t.Fatalf("%q became %q: %v", body, changed, err)
		}
	})
}
