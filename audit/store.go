package audit

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sallyport/audit/internal/format"
	"sallyport/internal/state/safefile"
)

// recordFile is what a store needs of an *os.File.
type recordFile interface {
	WriteAt(data []byte, offset int64) (int, error)
	Sync() error
	Stat() (fs.FileInfo, error)
	Close() error
}

// A store puts lines and heads on disk. It is not safe for concurrent use.
type store struct {
	stateDir string
	key      ed25519.PrivateKey
	file     recordFile
	size     int64       // bytes that signed covers
	signed   format.Head // the last head known to be on disk
}

// createStore writes the head first, so that no crash can leave a record without one.
func createStore(stateDir, run string) (*store, error) {
	path := format.RecordPath(stateDir, run)
	for _, name := range []string{"keys", "heads", "runs"} {
		if err := os.MkdirAll(filepath.Join(stateDir, name), 0o700); err != nil {
			return nil, err
		}
	}
	key, err := format.SigningKey(stateDir)
	if err != nil {
		return nil, err
	}
	first := format.Head{Version: format.Version, Run: run, Hash: format.ChainStart(run)}
	if err := first.Write(stateDir, key); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("run %s already has a record", run)
	} else if err != nil {
		return nil, err
	}
	file, err := createRecord(path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(format.HeadPath(stateDir, run)))
	}
	runDir := filepath.Dir(path)
	if err := errors.Join(safefile.LockWriter(file), safefile.Sync(runDir), safefile.Sync(filepath.Dir(runDir)), safefile.Sync(stateDir)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &store{stateDir: stateDir, key: key, file: file, signed: first}, nil
}

func createRecord(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// save makes lines durable, then the head that covers them. After a failure the caller offers the same
// lines again. They go to the same offset, which mends a torn line and rewrites any page that the kernel
// dropped after a failed fsync.
func (s *store) save(lines []byte, next format.Head) error {
	if _, err := s.file.WriteAt(lines, s.size); err != nil {
		return err
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	if err := s.checkInPlace(); err != nil {
		return err
	}
	if err := next.Write(s.stateDir, s.key); err != nil {
		return err
	}
	s.size += int64(len(lines))
	s.signed = next
	return nil
}

// checkInPlace notices a record that was removed or replaced: writes to it succeed and are kept nowhere.
func (s *store) checkInPlace() error {
	path := format.RecordPath(s.stateDir, s.signed.Run)
	ours, err := s.file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !os.SameFile(ours, named) {
		return fmt.Errorf("%s was replaced", path)
	}
	return nil
}
