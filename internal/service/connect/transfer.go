package connect

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"

	"sallyport/cdpgate"
	"sallyport/cdpgate/files"
	"sallyport/internal/text/plaintext"
)

const maxDownload = 8 << 30 // bytes, as in the gate

// startTransfer never waits. The service gives up on a transfer that is one too many.
func (r *Run) startTransfer(t Transfer, disk files.Disk) {
	select {
	case r.transferSlots <- struct{}{}:
	default:
		return
	}
	r.transfers.Go(func() {
		defer func() { <-r.transferSlots }()
		ctx, cancel := context.WithTimeout(r.ctx, maxStall)
		defer cancel()
		conn, err := r.service.dial(ctx, r.Key, RouteTransfer, url.Values{"number": {strconv.FormatUint(t.Number, 10)}})
		if err != nil {
			return // The service refuses the file when nobody comes.
		}
		stream := newTransferStream(r.ctx, Stream(conn), maxStall)
		defer stream.close()
		r.namedPaths.serve(t, disk, stream)
	})
}

// serve does a transfer, if it is for a path that the agent named.
func (n *namedPaths) serve(t Transfer, disk files.Disk, stream *transferStream) {
	var (
		last outcome
		err  error
	)
	switch {
	case t.Upload && !n.uploads.has(t.Path):
		err = errors.New("the agent did not attach this path")
	case t.Upload:
		err = disk.Read(t.Path, stream.sendEntry)
	case !n.folders.has(t.Path):
		err = errors.New("no client that runs as its user named this folder")
	case t.Size < 0 || t.Size > maxDownload:
		err = errors.New("it is larger than 8 GiB")
	default:
		last.Path, err = disk.Save(cdpgate.Download{Folder: t.Path, Name: t.Name, Size: t.Size}, stream)
	}
	if err != nil {
		last = outcome{Error: plaintext.Line(err.Error(), maxProblem), Outside: errors.Is(err, files.ErrOutside)}
	}
	stream.finish(last)
}

func (s *transferStream) sendEntry(u cdpgate.Upload, content io.Reader) error {
	err := s.send(outcome{Entry: (*entry)(&u)})
	if err != nil || u.Folder {
		return err
	}
	if _, err = io.CopyN(s.out, content, u.Size); err != nil {
		s.close() // What came next would be taken for the rest of the file.
	}
	return err
}
