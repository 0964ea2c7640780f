package chromium

import (
	"errors"
	"os"
)

// pipe is one side of a pair of pipes. Nobody may call Fd on our side: that makes it blocking, and Close would not end a Read.
type pipe struct {
	in, out   *os.File
	readCount *readCount
}

func newPipes() (ours, theirs pipe, err error) {
	if theirs.in, ours.out, err = os.Pipe(); err != nil {
		return pipe{}, pipe{}, err
	}
	if ours.in, theirs.out, err = os.Pipe(); err != nil {
		return pipe{}, pipe{}, errors.Join(err, theirs.in.Close(), ours.out.Close())
	}
	ours.readCount, theirs.readCount = new(readCount), new(readCount)
	return ours, theirs, nil
}

func (p pipe) Read(b []byte) (int, error) {
	p.readCount.Add(1)
	defer p.readCount.Add(1)
	return p.in.Read(b)
}

func (p pipe) Write(b []byte) (int, error) { return p.out.Write(b) }

// Close may be called again: a framer closes its reader and its writer.
func (p pipe) Close() error {
	if err := errors.Join(p.in.Close(), p.out.Close()); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
