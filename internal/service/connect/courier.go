package connect

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/text/plaintext"
)

const (
	maxErrands = 16   // at once in a run; more wait
	maxPath    = 4096 // bytes, as in the kernel
)

// Courier is the service's way to the files on an agent's side. It names no path on its own side.
type Courier struct {
	linked context.Context
	tell   func(Down)
	stall  time.Duration

	slots   chan struct{}
	numbers atomic.Uint64
	awaited sync.Map // an errand's number gives the chan net.Conn that awaits its stream
}

// NewCourier sends errands by tell, until linked ends.
func NewCourier(linked context.Context, tell func(Down)) *Courier {
	return &Courier{linked: linked, tell: tell, stall: maxStall, slots: make(chan struct{}, maxErrands)}
}

// Arrive takes over the stream that the client opened for an errand.
func (c *Courier) Arrive(number uint64, conn net.Conn) {
	if waiting, ok := c.awaited.LoadAndDelete(number); ok {
		waiting.(chan net.Conn) <- conn
	} else {
		_ = conn.Close()
	}
}

// dispatch asks the client for a stream, and gives it to use.
func (c *Courier) dispatch(e Errand, use func(*carrier) error) error {
	if len(e.Path) > maxPath || len(e.Name) > maxPath {
		return errors.New("the path is too long")
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-c.linked.Done():
		return errTransfer
	}
	e.Number = c.numbers.Add(1)
	arrival := make(chan net.Conn, 1)
	c.awaited.Store(e.Number, arrival)
	c.tell(Down{Errand: &e})
	select {
	case conn := <-arrival:
		stream := newCarrier(c.linked, conn, c.stall)
		defer stream.close()
		return use(stream)
	case <-c.linked.Done():
	case <-time.After(c.stall):
	}
	if _, unclaimed := c.awaited.LoadAndDelete(e.Number); !unclaimed {
		_ = (<-arrival).Close()
	}
	return errTransfer
}

// Save is cdpgate.Client.Save. It returns once the client has written the whole file.
func (c *Courier) Save(d cdpgate.Download, content io.Reader) (string, error) {
	var last outcome
	err := c.dispatch(Errand{Path: d.Folder, Name: d.Name, Size: d.Size}, func(stream *carrier) error {
		sent := make(chan struct{})
		go func() { // A refusal need not wait for the bytes.
			defer close(sent)
			if _, err := io.CopyN(stream.out, content, d.Size); err != nil || stream.out.Flush() != nil {
				stream.close()
			}
		}()
		err := stream.receive(&last)
		stream.close()
		<-sent
		return err
	})
	if err == nil {
		err = last.failure()
	}
	return plaintext.Line(last.Path, maxPath), err
}

// Read is cdpgate.Client.Read. The gate's visit bounds how much is taken.
func (c *Courier) Read(path string, visit func(cdpgate.Upload, io.Reader) error) error {
	return c.dispatch(Errand{Path: path, Upload: true}, func(stream *carrier) error {
		for {
			var next outcome
			if err := stream.receive(&next); err != nil {
				return err
			}
			if next.Entry == nil {
				return next.failure()
			}
			if err := visit(cdpgate.Upload(*next.Entry), io.LimitReader(stream, next.Entry.Size)); err != nil {
				return err
			}
		}
	})
}

func (o outcome) failure() error {
	if o.Outside {
		return cdpgate.ErrOutsideUploads
	}
	if o.Error == "" {
		return nil
	}
	return errors.New("`run --connect` reports: " + plaintext.Line(o.Error, maxProblem))
}
