package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
)

// pictureLinks gives each open question's picture a path, for a viewer or a reviewer. The path is
// a link into this process's memory, so no crash leaves the picture behind. A question can do without one.
type pictureLinks struct {
	folder string
	files  sync.Map // the *os.File of each, by the question's id
}

func (p *pictureLinks) hooks() arbiter.Guard {
	return arbiter.Guard{
		Label:  func(q approval.Question, l *arbiter.Labels) { l.Picture = p.link(q.ID, q.PNG) },
		Closed: func(q approval.Question, _ approval.Outcome, _ approval.Answer) { p.drop(q) },
	}
}

func (p *pictureLinks) link(id string, png []byte) (path string) {
	if png == nil || p.folder == "" {
		return ""
	}
	file, err := memoryFile(png)
	if err != nil {
		return ""
	}
	path = filepath.Join(p.folder, id+".png")
	if os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()), path) != nil {
		_ = file.Close()
		return ""
	}
	p.files.Store(id, file)
	return path
}

func (p *pictureLinks) drop(q approval.Question) {
	if file, ok := p.files.LoadAndDelete(q.ID); ok {
		_ = os.Remove(q.Picture) // First, since the descriptor's number will be used again.
		_ = file.(*os.File).Close()
	}
}

// memoryFile is sealed, so that whoever opens it cannot change what the next reader sees.
func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("picture.png", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "picture.png")
	if _, err = file.Write(content); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
