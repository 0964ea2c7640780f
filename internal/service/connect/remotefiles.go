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
	"sallyport/cdpgate/files"
	"sallyport/internal/text/plaintext"
)

const (
	maxTransfers = 16   // at once in a run; more wait
	maxPath      = 4096 // bytes, as in the kernel
)

// RemoteFiles is the service's way to the files on an agent's side. It names no path on its own side.
type RemoteFiles struct {
	linked context.Context
	tell   func(Down)
	stall  time.Duration

	slots   chan struct{}
	numbers atomic.Uint64
	awaited sync.Map // a transfer's number gives the chan net.Conn that awaits its stream
}

// NewRemoteFiles sends transfers by tell, until linked ends.
func NewRemoteFiles(linked context.Context, tell func(Down)) *RemoteFiles {
	return &RemoteFiles{linked: linked, tell: tell, stall: maxStall, slots: make(chan struct{}, maxTransfers)}
}

// Accept takes over the stream that the client opened for a transfer.
func (f *RemoteFiles) Accept(number uint64, conn net.Conn) {
	if waiting, ok := f.awaited.LoadAndDelete(number); ok {
		waiting.(chan net.Conn) <- conn
	} else {
		_ = conn.Close()
	}
}

// transfer asks the client for a stream, and gives it to use.
func (f *RemoteFiles) transfer(t Transfer, use func(*transferStream) error) error {
	if len(t.Path) > maxPath || len(t.Name) > maxPath {
		return errors.New("the path is too long")
	}
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
	case <-f.linked.Done():
		return errTransfer
	}
	t.Number = f.numbers.Add(1)
	arrival := make(chan net.Conn, 1)
	f.awaited.Store(t.Number, arrival)
	f.tell(Down{Transfer: &t})
	select {
	case conn := <-arrival:
		stream := newTransferStream(f.linked, conn, f.stall)
		defer stream.close()
		return use(stream)
	case <-f.linked.Done():
	case <-time.After(f.stall):
	}
	if _, unclaimed := f.awaited.LoadAndDelete(t.Number); !unclaimed {
		_ = (<-arrival).Close()
	}
	return errTransfer
}

// Save is cdpgate.Client.Save. It returns once the client has written the whole file.
func (f *RemoteFiles) Save(d cdpgate.Download, content io.Reader) (string, error) {
	var last outcome
	err := f.transfer(Transfer{Path: d.Folder, Name: d.Name, Size: d.Size}, func(stream *transferStream) error {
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
func (f *RemoteFiles) Read(path string, visit func(cdpgate.Upload, io.Reader) error) error {
	return f.transfer(Transfer{Path: path, Upload: true}, func(stream *transferStream) error {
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
		return files.ErrOutside
	}
	if o.Error == "" {
		return nil
	}
	return errors.New("`run --connect` reports: " + plaintext.Line(o.Error, maxProblem))
}
