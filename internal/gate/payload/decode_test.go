package payload

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

// These properties are quick, so they get more than the usual 100 tries.
func init() { _ = flag.Set("rapid.checks", "1000") }

const (
	asJSON      = "application/json"
	asMultipart = "multipart/form-data; boundary=BOUND"
	ending      = "--BOUND--\r\n"
)

// sent is a request. It defaults to a URL-encoded POST to https://app.test/pay.
type sent struct{ method, address, kind, header, body string }

func (s sent) request() Head {
	base := &url.URL{Scheme: "https", Host: "app.test", Path: "/pay"}
	u, err := base.Parse(s.address)
	if err != nil {
		panic(err)
	}
	r := Head{Method: "POST", URL: u, Header: http.Header{"Content-Type": {formType}}}
	if s.method != "" {
		r.Method = s.method
	}
	if s.kind != "" {
		r.Header.Set("Content-Type", s.kind)
	}
	if name, value, ok := strings.Cut(s.header, ": "); ok {
		r.Header.Add(name, value)
	}
	return r
}

func (s sent) decode() Payload {
	return Decode(s.request(), io.NewSectionReader(strings.NewReader(s.body), 0, int64(len(s.body))))
}

func part(name, value string) string {
	return "--BOUND\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n"
}

func filePart(name, filename, content string) string {
	return "--BOUND\r\nContent-Disposition: form-data; name=\"" + name + "\"; filename=\"" + filename + "\"\r\nContent-Type: application/octet-stream\r\n\r\n" + content + "\r\n"
}

func multi(parts ...string) sent {
	return sent{kind: asMultipart, body: strings.Join(parts, "") + ending}
}
func js(body string) sent    { return sent{kind: asJSON, body: body} }
func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func zipped(text, comment string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Comment = comment
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		panic("gzip failed")
	}
	return packed.String()
}

const asGzip = "Content-Encoding: gzip"

func TestDecodeListsEveryField(t *testing.T) {
	for s, want := range map[sent]string{
		{}:                                  "[] []",
		{body: "a=1+2&a=%C3%A9&b"}:          "[{a 1 2} {a é} {b }] []",
		{body: "a=caf%E9"}:                  "[{a café}] []",
		{body: "_charset_=koi8-r&a=%C4%C1"}: "[{_charset_ koi8-r} {a да}] []",
		{address: "?q=1;2", header: "X_http_method: PUT", body: "a=1"}: "[{header X_http_method PUT} {?q 1;2} {a 1}] []",
		js(`{"items":[{"amount":1.10}],"a":null,"a":true,"e":[]}`):     "[{items[0].amount 1.10} {a null} {a true} {e []}] []",
		{kind: "text/plain", body: `{"a":"b"}`}:                        "[{a b}] []",
		{kind: "text/xml", body: "<a/>"}:                               "[{(body) <a/>}] []",
		{header: asGzip, body: zipped("a=1", "")}:                      "[{a 1}] []",
		multi(): "[] []",
		multi(part("a%22", "1\r\n2"), filePart("f", "../r.pdf", "PDF"), filePart("g", "", "")): "[{a\" 1\r\n2}] [{f ../r.pdf 3 " + sum("PDF") + "}]",
	} {
		p := s.decode()
		if got := fmt.Sprint(p.Fields, p.Attachments); got != want || p.Partial || p.Digest != sum(s.body) {
			t.Errorf("%q: got %q, partial %v; want %q", s, got, p.Partial, want)
		}
	}
}

func TestWhatAServerMightReadOtherwiseIsPartial(t *testing.T) {
	good := multi(part("a", "1")).body
	altered := func(old, with string) sent { return sent{kind: asMultipart, body: strings.Replace(good, old, with, 1)} }
	for name, s := range map[string]sent{
		"semicolon":          {body: "csrf=x;a=2"},
		"hidden in a query":  {address: "?csrf=x;a=2"},
		"broken escape":      {body: "a=%zz"},
		"zero in a name":     {body: "a%00b=1"},
		"unknown charset":    {kind: formType + "; charset=utf-7", body: "a=1"},
		"wide charset":       {body: "_charset_=utf-16&a=1"},
		"two types":          {header: "Content-Type: " + asJSON, body: "a=1"},
		"JSON and form":      {body: `{"x":"&a=2&"}`},
		"JSON, then more":    js(`{"a":1}{"a":2}`),
		"deep JSON":          js(strings.Repeat("[", 200) + strings.Repeat("]", 200)),
		"binary":             {kind: "application/x-protobuf", body: "\x08\x01"},
		"brotli":             {header: "Content-Encoding: br", body: "a=1"},
		"gzip comment":       {header: asGzip, body: zipped("a=1", "&a=2&")},
		"gzip, then more":    {header: asGzip, body: zipped("a=1", "") + "&a=2"},
		"gzip bomb":          {header: asGzip, body: zipped(strings.Repeat("a", MaxText+1), "")},
		"many fields":        {body: strings.Repeat("a=1&", MaxFields+1)},
		"long field":         multi(part("a", strings.Repeat("a", MaxText+1))),
		"preamble":           {kind: asMultipart, body: "a=2\r\n" + good},
		"epilogue":           {kind: asMultipart, body: good + part("a", "2")},
		"no end":             {kind: asMultipart, body: part("a", "1")},
		"no boundary":        {kind: "multipart/form-data", body: good},
		"second boundary":    {kind: "multipart/form-data; xboundary=C; boundary=BOUND", body: good},
		"padded delimiter":   altered("BOUND\r\n", "BOUND \r\n"),
		"delimiter in value": altered("1", "1\n--BOUND\nContent-Disposition: form-data; name=\"a\"\n\n2"),
		"transfer encoding":  altered("\r\n\r\n", "\r\nContent-Transfer-Encoding: base64\r\n\r\n"),
		"part's charset":     altered("\r\n\r\n", "\r\nContent-Type: text/plain; charset=utf-16\r\n\r\n"),
		"two dispositions":   altered("\r\n\r\n", "\r\nContent-Disposition: form-data; name=\"b\"\r\n\r\n"),
		"extended name":      altered(`"a"`, `"a"; name*=utf-8''b`),
		"name in a filename": multi(filePart("f", "x; name=a", "2")),
		"escaped quote":      multi(filePart(`f\`, "x", "2")),
		"nameless file":      multi(filePart("a", "", "2")),
	} {
		p := s.decode()
		if !p.Partial || !strings.Contains(p.Fields[len(p.Fields)-1].Value, sum(s.body)) {
			t.Errorf("%s: not reported as partial with its digest", name)
		}
		if read := formOf("a=1"); MatchesForm(read, s.request(), p) || !Contradicts(scripted("a", "1"), p) {
			t.Errorf("%s: a permit covers it", name)
		}
	}
}

func TestFingerprintIgnoresOnlyTheBoundary(t *testing.T) {
	first := multi(part("a", "1"), filePart("f", "r", "x"))
	again := sent{kind: strings.ReplaceAll(first.kind, "BOUND", "other"), body: strings.ReplaceAll(first.body, "BOUND", "other")}
	want := first.decode().Fingerprint()
	if again.decode().Fingerprint() != want {
		t.Error("the boundary counts")
	}
	for _, change := range []func(*sent){
		func(s *sent) { s.method = "PUT" }, func(s *sent) { s.address = "?a" }, func(s *sent) { s.address = "//b.test/pay" },
		func(s *sent) { s.header = "X-HTTP-Method: PUT" }, func(s *sent) { s.kind = "text/plain" },
	} {
		other := first
		if change(&other); other.decode().Fingerprint() == want {
			t.Errorf("%q has the same fingerprint", other)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		at, other := rapid.IntRange(0, len(first.body)).Draw(t, "at"), first
		other.body = first.body[:at] + string(rapid.SliceOfN(rapid.Byte(), 1, 3).Draw(t, "bytes")) + first.body[at:]
		if other.decode().Fingerprint() == want {
			t.Fatalf("%q has the same fingerprint", other.body)
		}
	})
}

// zeroFile is a multipart body around a file of zeros.
type zeroFile struct {
	head, tail string
	size       int64
}

func (z zeroFile) ReadAt(into []byte, at int64) (int, error) {
	clear(into)
	for start, text := range map[int64]string{0: z.head, z.size - int64(len(z.tail)): z.tail} {
		if start < at+int64(len(into)) && at < start+int64(len(text)) {
			copy(into[max(0, start-at):], text[max(0, at-start):])
		}
	}
	return len(into), nil
}

func BenchmarkDecode2GiBUpload(b *testing.B) {
	body := zeroFile{strings.TrimSuffix(filePart("f", "zeros", ""), "\r\n"), "\r\n" + ending, 2 << 30}
	b.SetBytes(body.size)
	b.ReportAllocs()
	for b.Loop() {
		if p := Decode(multi().request(), io.NewSectionReader(body, 0, body.size)); p.Partial || len(p.Attachments) != 1 {
			b.Fatal(p.Fields)
		}
	}
}
