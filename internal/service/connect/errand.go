package connect

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"

	"sallyport/cdpgate"
	"sallyport/internal/text/plaintext"
)

const maxDownload = 8 << 30 // bytes, as in the gate

// startErrand never waits. The service gives up on an errand that is one too many.
func (r *Run) startErrand(e Errand, disk cdpgate.Disk) {
	select {
	case r.errandSlots <- struct{}{}:
	default:
		return
	}
	r.errands.Go(func() {
		defer func() { <-r.errandSlots }()
		ctx, cancel := context.WithTimeout(r.ctx, maxStall)
		defer cancel()
		conn, err := r.service.dial(ctx, r.Key, RouteErrand, url.Values{"number": {strconv.FormatUint(e.Number, 10)}})
		if err != nil {
			return // The service refuses the file when nobody comes.
		}
		stream := newCarrier(r.ctx, Stream(conn), maxStall)
		defer stream.close()
		r.named.serve(e, disk, stream)
	})
}

// serve does an errand, if it is for a path that the agent named.
func (n *named) serve(e Errand, disk cdpgate.Disk, stream *carrier) {
	var (
		last outcome
		err  error
	)
	switch {
	case e.Upload && !n.uploads.has(e.Path):
		err = errors.New("the agent did not attach this path")
	case e.Upload:
		err = disk.Read(e.Path, stream.sendEntry)
	case !n.folders.has(e.Path):
		err = errors.New("no client that runs as its user named this folder")
	case e.Size < 0 || e.Size > maxDownload:
		err = errors.New("it is larger than 8 GiB")
	default:
		last.Path, err = disk.Save(cdpgate.Download{Folder: e.Path, Name: e.Name, Size: e.Size}, stream)
	}
	if err != nil {
		last = outcome{Error: plaintext.Line(err.Error(), maxProblem), Outside: errors.Is(err, cdpgate.ErrOutsideUploads)}
	}
	stream.finish(last)
}

func (c *carrier) sendEntry(u cdpgate.Upload, content io.Reader) error {
	err := c.send(outcome{Entry: (*entry)(&u)})
	if err != nil || u.Folder {
		return err
	}
	if _, err = io.CopyN(c.out, content, u.Size); err != nil {
		c.close() // What came next would be taken for the rest of the file.
	}
	return err
}
