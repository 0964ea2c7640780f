package arbiter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
)

const maxTitle = 300 // characters

// Shown is a live frame whose texts are fit for a person to see.
func (a *Arbiter) Shown(f pagestate.Frame) pagestate.Frame {
	title := payload.ForRecord("", "", a.secrets.scrub(f.Title))
	f.URL, f.Title, f.Dialog = a.address(f.URL), plaintext.Line(title, maxTitle), a.shown(f.Dialog)
	return f
}

// passPicture hands on a question's picture, once the question has its line.
func (a *Arbiter) passPicture(q approval.Question) {
	if a.Asked != nil && q.PNG != nil {
		a.Asked(q.ID, q.PNG)
	}
}

// offerPicture gives an open question's picture a path, for a viewer or a reviewer. The path is
// a link into this process's memory, so no crash leaves the picture behind. A question can do without one.
func (a *Arbiter) offerPicture(id string, png []byte) (path string) {
	if png == nil || a.Pictures == "" {
		return ""
	}
	file, err := memoryFile(png)
	if err != nil {
		return ""
	}
	path = filepath.Join(a.Pictures, id+".png")
	if os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()), path) != nil {
		_ = file.Close()
		return ""
	}
	a.pictures.Store(id, file)
	return path
}

func (a *Arbiter) dropPicture(q approval.Question) {
	if file, ok := a.pictures.LoadAndDelete(q.ID); ok {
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
