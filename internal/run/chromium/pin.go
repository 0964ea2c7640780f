package chromium

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sallyport/internal/state/safefile"
)

const (
	pinFormat = 1
	maxPin    = 64 << 10
)

// ErrNoPin says that a state folder pins no browser.
var ErrNoPin = errors.New("no browser is pinned")

// Pin is the stored choice of one installed build.
type Pin struct {
	Format     int    `json:"version"`
	Build      string `json:"build"`
	SHA256     string `json:"sha256"`     // of the archive
	Executable string `json:"executable"` // below Store
	Contents   string `json:"contents"`   // digest of the executable's folder
	Stamp      string `json:"stamp"`      // digest of that folder's inodes and change times
}

// Store is the folder of installed builds. It is in the state folder because an agent cannot reach that.
func Store(stateDir string) string { return filepath.Join(stateDir, "browser") }

func pinFile(stateDir string) string { return filepath.Join(Store(stateDir), "pin.json") }

// Pinned returns the pinned browser if its files are as they were installed, or else an error, which may be ErrNoPin.
func Pinned(stateDir string) (Choice, error) {
	if _, err := os.Lstat(pinFile(stateDir)); errors.Is(err, fs.ErrNotExist) {
		return Choice{}, ErrNoPin
	}
	// Whoever owns the folder chooses the program, whose --version runs outside any box.
	if info, err := os.Stat(stateDir); err == nil && os.Geteuid() == 0 {
		if owner := info.Sys().(*syscall.Stat_t).Uid; owner != 0 {
			return Choice{}, fmt.Errorf("root does not run the browser that uid %d pinned in %s; run this with `sudo -u '#%[1]d'`", owner, stateDir)
		}
	}
	choice, err := followPin(stateDir)
	if err != nil {
		return Choice{}, fmt.Errorf("the browser pinned in %s cannot be used: %w; run `sallyport browser install` again, or `sallyport browser unpin`", pinFile(stateDir), err)
	}
	return choice, nil
}

func followPin(stateDir string) (Choice, error) {
	text, err := readHead(pinFile(stateDir), maxPin)
	if err != nil {
		return Choice{}, err
	}
	var pin Pin
	if err := json.Unmarshal(text, &pin); err != nil {
		return Choice{}, fmt.Errorf("the pin is damaged (%w)", err)
	}
	if pin.Format != pinFormat {
		return Choice{}, fmt.Errorf("the pin has version %d, and this Sallyport reads version %d", pin.Format, pinFormat)
	}
	if !filepath.IsLocal(pin.Executable) {
		return Choice{}, errors.New("the pin names a file outside its folder")
	}
	path, err := filepath.EvalSymlinks(filepath.Join(Store(stateDir), pin.Executable))
	if err != nil {
		return Choice{}, err
	}
	// Reading hundreds of megabytes would slow every start, and no write leaves a file's change time as it was.
	if stamp, err := digestTree(filepath.Dir(path), addStamp); err != nil || stamp != pin.Stamp {
		contents, err := digestTree(filepath.Dir(path), addContents)
		if err != nil {
			return Choice{}, err
		}
		if contents != pin.Contents {
			return Choice{}, errors.New("its files have changed since they were installed")
		}
	}
	return Choice{Binary: Binary{Path: path}, Source: FromPin, Pin: &pin}, nil
}

// Save takes the measure of the build's files, and replaces the state folder's pin in one step.
// The caller keeps other writers away.
func (p Pin) Save(stateDir string) (err error) {
	p.Format = pinFormat
	folder := filepath.Dir(filepath.Join(Store(stateDir), p.Executable))
	if p.Stamp, err = digestTree(folder, addStamp); err != nil {
		return err
	}
	if p.Contents, err = digestTree(folder, addContents); err != nil {
		return err
	}
	options := safefile.Options{Draft: "pin.json.new", Mode: 0o666, Durability: safefile.SyncData}
	return safefile.WriteWith(pinFile(stateDir), options, func(draft *os.File) error { return json.NewEncoder(draft).Encode(p) })
}

// Unpin forgets the pin, even a damaged one, and leaves the build, which a running service may still use.
func Unpin(stateDir string) error {
	err := os.Remove(pinFile(stateDir))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoPin
	}
	return err
}

// digestTree sums the name and type of all that is in a folder, and what add makes of each file.
func digestTree(folder string, add func(sum hash.Hash, path string, info fs.FileInfo) error) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(sum, "%q %d\n", name, entry.Type())
		if !entry.Type().IsRegular() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintln(sum, info.Size(), info.Mode()&0o100 != 0)
		return add(sum, filepath.Join(folder, name), info)
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}

func addStamp(sum hash.Hash, _ string, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	_, err := fmt.Fprintln(sum, stat.Ino, stat.Ctim.Nano())
	return err
}

func addContents(sum hash.Hash, path string, _ fs.FileInfo) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(sum, file)
	return err
}
