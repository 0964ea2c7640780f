package token

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/state/safefile"
	"sallyport/internal/state/statedir"
)

const (
	tokenFile     = "mcp-tokens.json"
	lockFile      = "mcp-tokens.lock"
	formatVersion = 1
	maxFile       = 2 << 20
	lockTimeout   = 30 * time.Second
)

type contents struct {
	Version int     `json:"version"`
	Tokens  []Token `json:"tokens"`
}

// List returns the tokens, expired ones too, oldest first.
func List(stateDir string) ([]Token, error) { return NewStore(stateDir).List() }

// Store is a service's view of the tokens. It is safe for concurrent use.
type Store struct {
	path string

	mu     sync.Mutex
	data   []byte
	tokens []Token // parsed from data
}

// NewStore touches no file.
func NewStore(stateDir string) *Store { return &Store{path: filepath.Join(stateDir, tokenFile)} }

// List reads the file anew, since its time and size could miss a change. Callers must not alter the result.
func (s *Store) List() ([]Token, error) {
	data, err := readFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the MCP tokens: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens == nil || !bytes.Equal(data, s.data) {
		s.data = data
		s.tokens, err = parse(s.path, data)
	}
	return s.tokens, err
}

// readFile refuses a FIFO or a device, which would hang its reader.
func readFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB; restore it from a backup", path, maxFile>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxFile))
}

// parse takes all of the file or none. An unknown key may be a damaged "expires".
func parse(path string, data []byte) ([]Token, error) {
	var c contents
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	sound := decoder.Decode(&c) == nil && json.Valid(data) && c.Version == formatVersion && c.Tokens != nil
	if c.Version > formatVersion {
		return nil, fmt.Errorf("%s has format %d, and this Sallyport reads format %d; upgrade Sallyport", path, c.Version, formatVersion)
	}
	seen := map[string]bool{}
	for _, t := range c.Tokens {
		sound = sound && t.Check() == nil && digestSyntax.MatchString(t.Digest) && !seen[t.Name] && !seen[t.Digest]
		seen[t.Name], seen[t.Digest] = true, true
	}
	if !sound {
		return nil, fmt.Errorf("%s is damaged, and is left as it is; move it away and create the tokens again", path)
	}
	return c.Tokens, nil
}

// update writes only what it could first read, so a damaged file is never replaced.
func update(stateDir string, change func([]Token) ([]Token, error)) error {
	if _, err := os.Stat(stateDir); err != nil {
		return err
	}
	held, err := statedir.OpenLock(stateDir, lockFile)
	if err != nil {
		return fmt.Errorf("lock the MCP tokens: %w; run this as the state folder's owner, or as root", err)
	}
	defer func() { _ = held.Close() }()
	if err := lock(held); err != nil {
		return err
	}
	tokens, err := List(stateDir)
	if err == nil {
		tokens, err = change(tokens)
	}
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(contents{formatVersion, tokens}, "", "  ")
	if err == nil {
		err = statedir.Write(stateDir, tokenFile, append(data, '\n'), safefile.Options{})
	}
	if err != nil {
		return fmt.Errorf("write the MCP tokens: %w; free space in the state folder or mend its permissions, and try again", err)
	}
	return nil
}

// lock holds until the file is closed.
func lock(file *os.File) error {
	if err := safefile.Lock(file, lockTimeout); err != nil {
		return fmt.Errorf("%w; is another Sallyport stuck?", err)
	}
	return nil
}
