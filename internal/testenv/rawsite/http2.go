package rawsite

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	frameSize = 16 << 10
	window    = 1 << 30 // no upload of a test fills it
)

// Frame is HEADERS, DATA, RST_STREAM or GOAWAY, or an empty frame of any other type. Long ones are split.
// Flow control is not kept, so an answer's data must stay under the 65,535 bytes that every peer admits, or Chromium's 6 MB.
type Frame struct {
	Type   http2.FrameType
	Fields []Field
	Data   string
	Code   http2.ErrCode
	Last   bool // it ends the stream; a GOAWAY says that the stream was not processed
}

type http2Writer struct {
	mu      sync.Mutex
	out     io.Writer
	pending bytes.Buffer
	framer  *http2.Framer
}

func (c *connection) serveHTTP2() {
	if _, err := io.ReadFull(c, make([]byte, len(http2.ClientPreface))); err != nil {
		return
	}
	w := &http2Writer{out: c}
	w.framer = http2.NewFramer(&w.pending, c)
	w.write(func() {
		_ = w.framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
		_ = w.framer.WriteWindowUpdate(0, window)
	})
	open := map[uint32]*Arrival{}
	var latest *Arrival
	var bodyless bool
	// The framer's own decoding would reject values that Chromium sends.
	decoder := hpack.NewDecoder(4096, func(f hpack.HeaderField) { latest.Head = append(latest.Head, f.Name+": "+f.Value) })
	for {
		frame, err := w.framer.ReadFrame()
		if err != nil {
			return
		}
		id, ended := frame.Header().StreamID, false
		switch f := frame.(type) {
		case *http2.SettingsFrame:
			if !f.IsAck() {
				w.write(func() { _ = w.framer.WriteSettingsAck() })
			}
		case *http2.PingFrame:
			w.write(func() { _ = w.framer.WritePing(true, f.Data) })
		case *http2.HeadersFrame:
			latest, bodyless = &Arrival{Hello: c.hello}, f.StreamEnded()
			open[id], ended = latest, bodyless && f.HeadersEnded()
			_, _ = decoder.Write(f.HeaderBlockFragment())
		case *http2.ContinuationFrame:
			ended = bodyless && f.HeadersEnded()
			_, _ = decoder.Write(f.HeaderBlockFragment())
		case *http2.DataFrame:
			if a := open[id]; a != nil {
				a.Body, ended = append(a.Body, f.Data()...), f.StreamEnded()
			}
		}
		if ended {
			a := *open[id]
			a.Method, a.Target = a.Header(":method"), a.Header(":path")
			delete(open, id)
			site := c.server.site(a.Header(":authority"))
			if site == nil {
				return
			}
			site.note(a)
			go c.play(site, site.answer(a), func(p Part) { w.send(id, p.Frames) })
		}
	}
}

// write sends all that frames writes at once, so that the peer's reads do not depend on timing.
func (w *http2Writer) write(frames func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	frames()
	_, _ = w.pending.WriteTo(w.out)
}

func (w *http2Writer) send(id uint32, frames []Frame) {
	w.write(func() {
		for _, f := range frames {
			switch f.Type {
			case http2.FrameHeaders:
				w.headers(id, f)
			case http2.FrameData:
				data := []byte(f.Data)
				for ; len(data) > frameSize; data = data[frameSize:] {
					_ = w.framer.WriteData(id, false, data[:frameSize])
				}
				_ = w.framer.WriteData(id, f.Last, data)
			case http2.FrameRSTStream:
				_ = w.framer.WriteRSTStream(id, f.Code)
			case http2.FrameGoAway:
				processed := id
				if f.Last {
					processed = max(id, 2) - 2
				}
				_ = w.framer.WriteGoAway(processed, f.Code, nil)
			default:
				_ = w.framer.WriteRawFrame(f.Type, 0, id, nil)
			}
		}
	})
}

func (w *http2Writer) headers(id uint32, f Frame) {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, field := range f.Fields { // Sensitive keeps them out of the table, which this encoder would forget.
		_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1], Sensitive: true})
	}
	parts := slices.Collect(slices.Chunk(block.Bytes(), frameSize))
	_ = w.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: parts[0], EndStream: f.Last, EndHeaders: len(parts) == 1})
	for i, part := range parts[1:] {
		_ = w.framer.WriteContinuation(id, i == len(parts)-2, part)
	}
}
