package browser

import (
	"errors"
	"io"
	"os"

	"sallyport/internal/quickio"
)

// pipe is one side of a pair of pipes.
type pipe struct {
	in, out *os.File
	pulse   *pulse
	reader  io.Reader // of our side only, as is writer
	writer  io.Writer
}

func newPipes() (ours, theirs pipe, err error) {
	if theirs.in, ours.out, err = os.Pipe(); err != nil {
		return pipe{}, pipe{}, err
	}
	if ours.in, theirs.out, err = os.Pipe(); err != nil {
		return pipe{}, pipe{}, errors.Join(err, theirs.in.Close(), ours.out.Close())
	}
	ours.pulse, theirs.pulse = new(pulse), new(pulse)
	ours.reader, ours.writer = quickio.Pipe(ours.in), quickio.Pipe(ours.out)
	return ours, theirs, nil
}

func (p pipe) Read(b []byte) (int, error) {
	p.pulse.Add(1)
	defer p.pulse.Add(1)
	return p.reader.Read(b)
}

func (p pipe) Write(b []byte) (int, error) { return p.writer.Write(b) }

// Close may be called again: a framer closes its reader and its writer.
func (p pipe) Close() error {
	if err := errors.Join(p.in.Close(), p.out.Close()); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
