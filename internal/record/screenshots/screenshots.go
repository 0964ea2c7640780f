// Package screenshots keeps a run's pictures, encrypted, in the run's folder.
//
// A file is the line "sallyport picture 1", then AES-256-GCM's 12-byte nonce, ciphertext and tag, with the file's name
// as additional data. A run's key is HKDF-SHA-256 of keys/pictures.key, with no salt and that line and the run's id
// as the info. The record holds the SHA-256 of the encrypted file, so checking it takes no key.
package screenshots

import (
	"bytes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"sallyport/internal/state/atrest"
	"sallyport/internal/state/safefile"
	"sallyport/internal/state/statedir"
)

const (
	// header starts each file. AES-256-GCM's nonce, ciphertext and tag follow.
	header     = "sallyport picture 1\n"
	maxPicture = 16 << 20
	maxFile    = maxPicture + 1<<10
)

// Kind is a picture's purpose, and its name's extension.
type Kind string

// Each kind has its own allowance, so that actions cannot crowd out questions.
const (
	Action   Kind = "jpg"
	Question Kind = "png"
)

type allowance struct{ pictures, bytes int }

var allowed = allowance{
	pictures: 2000,      //limit:pictures
	bytes:    128 << 20, //limit:picture-bytes
}

// ErrFull comes once for each kind. After it Put returns ErrStillFull.
var (
	ErrFull      = fmt.Errorf("a run keeps at most %d pictures or %d MiB of each kind", allowed.pictures, allowed.bytes>>20)
	ErrStillFull = errors.New("no more pictures are kept")
)

// ErrAltered is for a file whose digest is not the one in the record.
var ErrAltered = errors.New("was altered: it is not the one that the record names")

var validName = regexp.MustCompile(`^[0-9]{6}\.(jpg|png)$`)

// Store takes the pictures of one run. It touches the disk only for the first.
type Store struct {
	stateDir, run string
	allowed       allowance

	mu     sync.Mutex
	cipher cipher.AEAD
	last   int
	used   map[Kind]allowance
	full   map[Kind]bool
}

// New returns a run's store.
func New(stateDir, run string) *Store {
	return &Store{stateDir: stateDir, run: run, allowed: allowed, used: map[Kind]allowance{}, full: map[Kind]bool{}}
}

func keyOf(stateDir string) atrest.Key { return atrest.Key{StateDir: stateDir, Name: "pictures"} }

// cipherOf gives each run a key of its own, derived from the state folder's.
func cipherOf(stateDir, run string) (cipher.AEAD, error) { return keyOf(stateDir).Cipher(header + run) }

// Put encrypts and stores a picture. digest is the SHA-256 of its file, for the record.
func (s *Store) Put(kind Kind, picture []byte) (name, digest string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := allowance{s.used[kind].pictures + 1, s.used[kind].bytes + len(picture)}
	switch {
	case s.full[kind]:
		return "", "", ErrStillFull
	case len(picture) > maxPicture:
		return "", "", fmt.Errorf("a picture may have at most %d MiB", maxPicture>>20)
	case used.pictures > s.allowed.pictures || used.bytes > s.allowed.bytes:
		s.full[kind] = true
		return "", "", ErrFull
	}
	if err := s.prepare(); err != nil {
		return "", "", err
	}
	s.last++
	name = fmt.Sprintf("%06d.%s", s.last, kind)
	encrypted := s.cipher.Seal([]byte(header), nil, picture, []byte(name))
	path := filepath.Join(Folder(s.stateDir, s.run), name)
	if err := writeDurably(path, encrypted); err != nil {
		_ = os.Remove(path) // A part of it is of no use.
		return "", "", err
	}
	s.used[kind] = used
	return name, digestOf(encrypted), nil
}

// writeDurably returns once the file is on disk. A line that outlived its picture in a power cut would break the record.
func writeDurably(path string, data []byte) error {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return errors.Join(safefile.Sync(path), safefile.Sync(filepath.Dir(path)))
}

func (s *Store) prepare() (err error) {
	if s.cipher != nil {
		return nil
	}
	if err := keyOf(s.stateDir).Make(); err != nil {
		return fmt.Errorf("make the pictures' key: %w", err)
	}
	if err := os.MkdirAll(Folder(s.stateDir, s.run), 0o700); err != nil {
		return err
	}
	s.cipher, err = cipherOf(s.stateDir, s.run)
	return err
}

// Folder holds a run's pictures, each under its name.
func Folder(stateDir, run string) string {
	return filepath.Join(statedir.RunDir(stateDir, run), "pictures")
}

// Encrypted returns the file that a line of the record names, which takes no key. For one that is not there, the error is fs.ErrNotExist.
func Encrypted(stateDir, run, name, digest string) ([]byte, error) {
	if !validName.MatchString(name) || !filepath.IsLocal(run) || filepath.Base(run) != run {
		return nil, fmt.Errorf("no such picture: %w", fs.ErrNotExist)
	}
	encrypted, _, err := atrest.ReadFile(filepath.Join(Folder(stateDir, run), name), maxFile)
	if err != nil {
		return nil, err
	}
	if digestOf(encrypted) != digest {
		return nil, fmt.Errorf("picture %s %w", name, ErrAltered)
	}
	return encrypted, nil
}

// Open returns the JPEG or PNG in what [Encrypted] returns.
func Open(stateDir, run, name, digest string) ([]byte, error) {
	encrypted, err := Encrypted(stateDir, run, name, digest)
	if err != nil {
		return nil, err
	}
	body, known := bytes.CutPrefix(encrypted, []byte(header))
	if !known {
		return nil, fmt.Errorf("picture %s is in a format that this version does not know; upgrade Sallyport", name)
	}
	aead, err := cipherOf(stateDir, run)
	if err != nil {
		return nil, err
	}
	picture, err := aead.Open(nil, nil, body, []byte(name))
	if err != nil {
		return nil, fmt.Errorf("picture %s was encrypted with another key, or for another run or name", name)
	}
	return picture, nil
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
