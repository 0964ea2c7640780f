package placeholders

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	maxCodings    = 3
	maxZstdWindow = 8 << 20 // as in Chromium
)

var (
	errCoding = errors.New("the reply's Content-Encoding cannot be decoded, so a stored password could not be removed from it")
	errRange  = errors.New("the reply is a part of a file, so a stored password could not be removed from it")

	textType   = regexp.MustCompile(`^text/|json|[/+]xml$|script|urlencoded`)
	binaryType = regexp.MustCompile(`^(image|audio|video|font)/|^application/(pdf|zip|gzip|wasm)$`)
)

// Replies scrubs what one host sends back, of each password that has gone to it.
// The zero value is ready, and a nil one leaves everything alone.
type Replies struct {
	mu       sync.Mutex
	sent     []Credential
	scrubber atomic.Pointer[Scrubber]
}

// Add must be called before a password leaves. It also applies to replies that are under way.
func (r *Replies) Add(c Credential) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.sent, c) {
		r.sent = append(r.sent, c)
		r.scrubber.Store(PasswordScrubber(r.sent...))
	}
}

// Header scrubs headers or trailers in place.
func (r *Replies) Header(h http.Header) {
	if r == nil {
		return
	}
	s := r.scrubber.Load()
	for _, values := range h {
		for i, value := range values {
			values[i] = s.Text(value)
		}
	}
}

// Text scrubs a status line, or a header's name.
func (r *Replies) Text(line string) string {
	if r == nil {
		return line
	}
	return r.scrubber.Load().Text(line)
}

// Error scrubs a failure, which may quote a malformed reply.
func (r *Replies) Error(err error) error {
	if r == nil || err == nil {
		return err
	}
	if clean := r.scrubber.Load().Text(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

// Body makes a reply's body decoded and scrubbed, and its headers true of that. After an error, nothing of it may be passed on.
func (r *Replies) Body(res *http.Response) error {
	if r == nil {
		return nil
	}
	if res.StatusCode == http.StatusPartialContent {
		return errRange
	}
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(res.Header.Values("Content-Encoding"), ",")), func(r rune) bool { return r == ',' || r == ' ' })
	codings = slices.DeleteFunc(codings, func(coding string) bool { return coding == "identity" })
	if len(codings) > maxCodings {
		return errCoding
	}
	var content io.Reader = res.Body
	for _, coding := range slices.Backward(codings) {
		if decoders[coding] == nil {
			return errCoding
		}
		content = &decoding{source: bufio.NewReader(content), open: decoders[coding]}
	}
	content, binary := classify(res.Header.Get("Content-Type"), content)
	if !binary || len(codings) > 0 {
		res.ContentLength = -1
		res.Header.Del("Content-Length")
	}
	for _, name := range []string{"Content-Encoding", "Accept-Ranges", "Content-MD5", "Digest", "Content-Digest", "Repr-Digest"} {
		res.Header.Del(name)
	}
	res.Body = &scrubbedBody{&stream{source: content, scrubber: r.scrubber.Load, binary: binary}, res.Body, r}
	return nil
}

// classify goes by the first bytes where the type says nothing.
func classify(contentType string, content io.Reader) (_ io.Reader, binary bool) {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if textType.MatchString(mediaType) {
		return content, false
	}
	if binaryType.MatchString(mediaType) {
		return content, true
	}
	buffered := bufio.NewReader(content)
	if _, err := buffered.Peek(1); err != nil {
		return failed{err}, false
	}
	start, _ := buffered.Peek(buffered.Buffered())
	return buffered, !strings.HasPrefix(http.DetectContentType(start), "text/")
}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

type scrubbedBody struct {
	content io.Reader
	io.Closer
	replies *Replies
}

func (b *scrubbedBody) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	return n, b.replies.Error(err)
}

type decoder func(*bufio.Reader) (io.Reader, error)

var decoders = map[string]decoder{
	"gzip":    gunzip,
	"x-gzip":  gunzip,
	"deflate": inflate,
	"br":      func(r *bufio.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
	// With no concurrency it starts no goroutine, so it needs no closing.
	"zstd": func(r *bufio.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	},
}

// gunzip ignores what follows the stream, as Chromium does: a site's stray output ends up there.
func gunzip(r *bufio.Reader) (io.Reader, error) {
	stream, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	stream.Multistream(false)
	return stream, nil
}

// inflate takes the stream with or without zlib's header, as browsers do.
func inflate(r *bufio.Reader) (io.Reader, error) {
	if head, err := r.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

// decoding opens its decoder at the first read, so that a quiet stream's headers do not wait, and no body is no error.
type decoding struct {
	source  *bufio.Reader
	open    decoder
	decoded io.Reader
}

func (d *decoding) Read(p []byte) (int, error) {
	if d.decoded == nil {
		_, err := d.source.Peek(1)
		if err == nil {
			d.decoded, err = d.open(d.source)
		}
		if err != nil {
			d.decoded = failed{err}
		}
	}
	n, err := d.decoded.Read(p)
	if err == io.EOF {
		_, _ = d.source.Peek(1) // Trailers come only to one who reads past the end.
	}
	return n, err
}
