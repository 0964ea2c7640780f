package frame

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"testing"
)

type sink struct{ bytes.Buffer }

func (*sink) Close() error { return nil }

func FuzzPipe(f *testing.F) {
	for _, seed := range []string{"", "{}\x00", "\x00\x00a", "0123456789abcde\x000123456789abcdef\x000123456789abcdefg\x00torn"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		// The smallest buffers, so that short messages cross their ends.
		var written sink
		p := &pipe{in: bufio.NewReaderSize(bytes.NewReader(stream), 16), out: bufio.NewWriterSize(&written, 16)}
		var messages [][]byte
		message, err := p.Read()
		for ; err == nil; message, err = p.Read() {
			messages = append(messages, message)
		}
		want := bytes.Split(stream, []byte{0})
		if err != io.EOF || !slices.EqualFunc(messages, want[:len(want)-1], bytes.Equal) {
			t.Fatalf("read %q, %v", messages, err)
		}
		whole := stream[:bytes.LastIndexByte(stream, 0)+1]
		if err := p.Write(messages...); err != nil || !bytes.Equal(written.Bytes(), whole) {
			t.Fatalf("wrote %q, %v", written.Bytes(), err)
		}
		if len(whole) > 0 && (p.Write(stream) == nil || written.Len() != len(whole)) {
			t.Fatal("a message with a NUL was written")
		}
	})
}
