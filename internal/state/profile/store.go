package profile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sallyport/internal/state/safefile"
)

const (
	// MaxBytes bounds the files of one profile.
	MaxBytes = 1 << 30 //limit:profile

	maxFolders = 256 //limit:profiles
	infoFormat = 1
	infoFile   = "folder.json"
	lockPoll   = 25 * time.Millisecond
)

// Why a profile is not opened.
var (
	ErrInUse    = errors.New("another browser is using it")
	ErrTooLarge = fmt.Errorf("its profile is larger than %d GiB", MaxBytes>>30)
	ErrFull     = fmt.Errorf("the profiles of %d other folders are kept already", maxFolders)
)

// folderInfo describes one client folder. It lies beside that folder's profiles, where no browser reaches it.
type folderInfo struct {
	Format     int               `json:"version"`
	Path       string            `json:"path"`
	Absent     bool              `json:"absent,omitempty"`
	FileSystem string            `json:"file_system"`
	Used       time.Time         `json:"used"`
	Reused     bool              `json:"reused,omitempty"`
	Policies   map[string]*usage `json:"policies"`
}

type usage struct {
	// Public is set only by a browser that closed with nothing private, so a crash leaves it unset.
	Public bool  `json:"public,omitempty"`
	Copied int64 `json:"copied,omitempty"` // lastWritten of the client's folder when it was copied
}

// Kept is one policy's profile for one client folder. No other browser gets that folder until Close.
type Kept struct {
	Dir     string // for the browser to mount
	New     bool   // no browser has used it
	Public  bool   // no browser that used it held anything private
	Absent  bool   // the client's folder does not exist
	Dropped string // the folder whose profiles made room for this one, if any

	lock  *os.File
	info  folderInfo
	usage *usage
}

func store(state string) string { return filepath.Join(state, "profiles") }

// Open finds or makes the profile. It waits for another browser to close until ctx ends.
func Open(ctx context.Context, state, policyName, path string) (_ *Kept, err error) {
	client, err := lookUp(path)
	if err != nil {
		return nil, err
	}
	entry := filepath.Join(store(state), client.key)
	k := &Kept{Dir: filepath.Join(entry, digest(policyName)), Absent: client.absent}
	if !exists(entry) && !renameEntry(filepath.Join(store(state), absent(path).key), entry) {
		if k.Dropped, err = makeRoom(state); err != nil {
			return nil, err
		}
	}
	if k.lock, err = awaitLock(ctx, entry); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = k.lock.Close()
		}
	}()
	if k.info, err = readInfo(entry); err != nil {
		return nil, err
	}
	if k.TooLarge() {
		return nil, ErrTooLarge
	}
	if k.usage = k.info.Policies[policyName]; k.usage == nil {
		k.usage = &usage{}
		k.info.Policies[policyName] = k.usage
	}
	k.New = !exists(k.Dir)
	k.Public, k.usage.Public = k.New || k.usage.Public, false
	k.info.Reused = k.info.Reused || !k.New
	k.info.Path, k.info.Absent, k.info.FileSystem = client.path, client.absent, fileSystem(client.path)
	if err := k.save(); err != nil {
		return nil, err
	}
	return k, os.MkdirAll(k.Dir, 0o700)
}

// Close frees the profile once its browser is gone. public says that it holds nothing private.
func (k *Kept) Close(public bool) {
	k.usage.Public = public
	_ = k.save() // The profile then counts as private.
	_ = k.lock.Close()
}

// TooLarge reports whether the profile has outgrown MaxBytes.
func (k *Kept) TooLarge() bool {
	var total int64
	_ = filepath.WalkDir(k.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // Files come and go under a browser.
		}
		if info, err := entry.Info(); err == nil {
			total += max(info.Size(), smallestFile)
		}
		if total > MaxBytes {
			return fs.SkipAll
		}
		return nil
	})
	return total > MaxBytes
}

func (k *Kept) save() error {
	k.info.Used = time.Now()
	text, err := json.Marshal(k.info)
	if err != nil {
		return err
	}
	return safefile.Write(filepath.Join(k.lock.Name(), infoFile), text, safefile.Options{Draft: infoFile + ".new", Durability: safefile.SyncNone})
}

// readInfo gives an empty description for one that is missing or torn: the profiles are still good.
func readInfo(entry string) (folderInfo, error) {
	var n folderInfo
	text, err := os.ReadFile(filepath.Join(entry, infoFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return n, err
	}
	if err := json.Unmarshal(text, &n); n.Format > infoFormat {
		return n, fmt.Errorf("a later Sallyport wrote %s", entry)
	} else if err != nil || n.Policies == nil {
		n = folderInfo{Format: infoFormat, Policies: map[string]*usage{}}
	}
	return n, nil
}

// renameEntry gives a folder that now exists the profiles that were kept while it did not.
func renameEntry(from, to string) bool {
	lock, err := tryLock(from)
	if err != nil {
		return false
	}
	defer func() { _ = lock.Close() }()
	return os.Rename(from, to) == nil
}

func awaitLock(ctx context.Context, entry string) (*os.File, error) {
	for {
		if err := os.MkdirAll(entry, 0o700); err != nil {
			return nil, err
		}
		lock, err := tryLock(entry)
		if !errors.Is(err, safefile.ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, ErrInUse
		case <-time.After(lockPoll):
		}
	}
}

// tryLock fails with fs.ErrNotExist if the last holder removed or renamed the entry.
func tryLock(entry string) (*os.File, error) {
	lock, err := safefile.OpenLocked(entry)
	if err != nil {
		return nil, err
	}
	held, _ := lock.Stat()
	if now, _ := os.Stat(entry); !os.SameFile(held, now) {
		_ = lock.Close()
		return nil, fs.ErrNotExist
	}
	return lock, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
