package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

const (
	memoryBody = 64 << 10 // a longer body is kept in a file
	maxSpooled = 2 << 30  // on disk, for all of a gate's requests together //limit:held-bodies
)

var (
	errBodyTooLarge = errors.New("its body is too large to hold")
	errBodyCutShort = errors.New("its body was cut short")
)

// Spool reads the whole body and returns a reader of it; exactly these bytes are sent if the
// request is allowed. It may be called again during Decide, and the reader lasts until the
// request ends. After an error the request is refused, whatever Decide returns.
func (r *Request) Spool() (*io.SectionReader, error) {
	if r.body == nil {
		return io.NewSectionReader(bytes.NewReader(r.Body), 0, int64(len(r.Body))), nil
	}
	if err := r.body.keep(); err != nil {
		return nil, err
	}
	if r.body.kept == nil {
		return nil, errors.New("the body can be spooled only while its request is being decided")
	}
	return r.body.reader(), nil
}

// BodyAtHand is true if Spool would return at once, and with a body that is small enough for memory.
func (r *Request) BodyAtHand() bool {
	return r.body == nil || r.body.length == 0 || r.body.kept != nil && r.body.size <= memoryBody
}

// spool is the disk space that a gate's requests share.
type spool struct {
	dir   string
	limit int64
	used  atomic.Int64

	decoding decoding
}

func newSpool(dir string) *spool {
	return &spool{dir: dir, limit: maxSpooled, decoding: decoding{turns: make(chan struct{}, maxDecodings)}}
}

func (s *spool) full() error {
	return fmt.Errorf("%w (the limit is %d bytes for all held requests together)", errBodyTooLarge, s.limit)
}

// body is a request's body: a stream, until it is kept.
type body struct {
	spool  *spool
	source io.Reader
	length int64 // as announced; -1 if unknown

	once    sync.Once
	kept    io.ReaderAt
	size    int64
	err     error
	file    *os.File
	onDisk  int64
	decoded int64 // bytes of memory
}

func (b *body) keep() error {
	b.once.Do(func() { b.err = b.read() })
	return b.err
}

// failure ends the time in which the body can be kept, and says whether an attempt failed.
func (b *body) failure() error {
	b.once.Do(func() {})
	return b.err
}

func (b *body) reader() *io.SectionReader { return io.NewSectionReader(b.kept, 0, b.size) }

func (b *body) read() error {
	if b.length > b.spool.limit {
		return b.spool.full()
	}
	source := browserBody{b.source}
	head, err := io.ReadAll(io.LimitReader(source, memoryBody+1))
	if err != nil {
		return err
	}
	b.kept, b.size = bytes.NewReader(head), int64(len(head))
	if b.size > memoryBody {
		if b.file, err = os.CreateTemp(b.spool.dir, "body-"); err != nil {
			return err
		}
		if err := os.Remove(b.file.Name()); err != nil {
			return err
		}
		b.kept = b.file
		if b.size, err = io.Copy(b, io.MultiReader(bytes.NewReader(head), source)); err != nil {
			return err
		}
	}
	return nil
}

// Write adds to the file, within the spool's limit.
func (b *body) Write(p []byte) (int, error) {
	b.onDisk += int64(len(p))
	if b.spool.used.Add(int64(len(p))) > b.spool.limit {
		return 0, b.spool.full()
	}
	return b.file.Write(p)
}

func (b *body) release() {
	b.once.Do(func() {}) // waits for a read in progress
	b.spool.decoding.kept.Add(-b.decoded)
	if b.file != nil {
		_ = b.file.Close() // unlinked: there is nothing to lose
		b.spool.used.Add(-b.onDisk)
	}
}

// browserBody tells the browser's failures from the disk's.
type browserBody struct{ io.Reader }

func (r browserBody) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = errBodyCutShort
	}
	return n, err
}
