package flow

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"sallyport/internal/state/atrest"
	"sallyport/internal/state/safefile"
)

const (
	// header starts each file. AES-256-GCM's nonce, ciphertext and tag follow.
	header   = "sallyport flow 1\n"
	maxFile  = 4 << 20             // above the largest recording, with every byte escaped
	maxFlows = 1000                //limit:flows
	maxAge   = 30 * 24 * time.Hour //limit:flow-age
)

// What Load may find in place of a flow. With no file at all, its error is fs.ErrNotExist.
var (
	ErrDamaged = errors.New("its file is damaged, or was encrypted with another key")
	ErrNewer   = errors.New("its file is in a format that this version does not know; upgrade Sallyport")
	ErrExpired = errors.New("it is more than 30 days old")
)

var (
	validID   = regexp.MustCompile(`^[0-9a-f]{32}$`)
	anyHeader = regexp.MustCompile(`^sallyport flow [0-9]+\n`)
)

// Key is what a flow is remembered for. Page is the address at which it starts.
type Key struct {
	Policy, Caller string
	Goal           Goal
	Page           string
}

// Store is the flows of a state folder. Files are replaced whole, so processes share it without a lock.
type Store struct{ StateDir string }

func (s Store) key() atrest.Key       { return atrest.Key{StateDir: s.StateDir, Name: "flows"} }
func (s Store) path(id string) string { return filepath.Join(s.StateDir, "flows", id) }

// ID names a flow's file. It is keyed, so that nobody can test a guess at a goal against it.
func (s Store) ID(k Key) (string, error) {
	if err := s.key().Make(); err != nil {
		return "", fmt.Errorf("make the flows' key: %w", err)
	}
	secret, err := s.key().Derive("sallyport flow names")
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, secret)
	for _, part := range []string{k.Policy, k.Caller, string(k.Goal), withoutAnchor(k.Page)} {
		_, _ = fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16]), nil
}

// Save replaces the flow for a key, unless a later version wrote it, and removes flows that are too old or too many.
func (s Store) Save(k Key, f Flow, now time.Time) (id string, err error) {
	if id, err = s.ID(k); err != nil {
		return "", err
	}
	if _, err := s.Load(id, now); errors.Is(err, ErrNewer) {
		return id, err
	}
	f.Policy, f.Caller, f.Saved = k.Policy, k.Caller, now.UTC()
	plain, err := json.Marshal(f)
	if err != nil {
		return id, err
	}
	aead, err := s.key().Cipher(header)
	if err != nil {
		return id, err
	}
	if err := os.MkdirAll(filepath.Dir(s.path(id)), 0o700); err != nil {
		return id, err
	}
	encrypted := aead.Seal([]byte(header), nil, plain, []byte(id))
	if err := safefile.Write(s.path(id), encrypted, safefile.Options{Durability: safefile.SyncData}); err != nil {
		return id, err
	}
	s.prune(now)
	return id, nil
}

// Load opens a flow that may be replayed.
func (s Store) Load(id string, now time.Time) (Flow, error) {
	encrypted, _, err := atrest.ReadFile(s.path(id), maxFile)
	if err != nil {
		return Flow{}, err
	}
	body, known := bytes.CutPrefix(encrypted, []byte(header))
	if !known && anyHeader.Match(encrypted) {
		return Flow{}, ErrNewer
	}
	aead, err := s.key().Cipher(header)
	if err != nil {
		return Flow{}, err
	}
	var f Flow
	plain, err := aead.Open(nil, nil, body, []byte(id))
	switch {
	case !known || err != nil || json.Unmarshal(plain, &f) != nil:
		return Flow{}, ErrDamaged
	case now.Sub(f.Saved) > maxAge:
		return Flow{}, ErrExpired
	}
	return f, nil
}

// Forget removes a flow. For one that is not there, the error is fs.ErrNotExist.
func (s Store) Forget(id string) error {
	if !validID.MatchString(id) {
		return fs.ErrNotExist
	}
	return os.Remove(s.path(id))
}

// IDs lists the flows, newest first.
func (s Store) IDs() (ids []string, err error) {
	files, err := s.files()
	for _, file := range files {
		if validID.MatchString(file.Name()) {
			ids = append(ids, file.Name())
		}
	}
	return ids, err
}

func (s Store) files() (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(s.path(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // Another process may have removed it.
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files, err
}

// prune also takes the drafts that a crash left. What it cannot remove waits for the next Save.
func (s Store) prune(now time.Time) {
	files, _ := s.files()
	for i, file := range files {
		if i >= maxFlows || now.Sub(file.ModTime()) > maxAge {
			_ = os.Remove(s.path(file.Name()))
		}
	}
}
