// Package atrest keeps the keys that encrypt files in the state folder.
package atrest

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sallyport/internal/state/safefile"
)

const keySize = 32

// Key is keys/NAME.key in a state folder. Name is a plural, such as "pictures".
type Key struct{ StateDir, Name string }

func (k Key) path() string { return filepath.Join(k.StateDir, "keys", k.Name+".key") }

// Derive gives each purpose a key of its own. Before Make, the error is fs.ErrNotExist.
func (k Key) Derive(purpose string) ([]byte, error) {
	secret, mode, err := ReadFile(k.path(), keySize)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the %s' key: %w", k.Name, err)
	case len(secret) != keySize:
		return nil, fmt.Errorf("%s does not hold a key of %d bytes; restore it from a backup", k.path(), keySize)
	case mode&0o077 != 0:
		return nil, fmt.Errorf("the %s' key is open to other users (mode %04o); run `chmod 600 %s`", k.Name, mode, k.path())
	}
	return hkdf.Key(sha256.New, secret, nil, purpose, keySize)
}

// Cipher is AES-256-GCM with random nonces, under the key for a purpose.
func (k Key) Cipher(purpose string) (cipher.AEAD, error) {
	key, err := k.Derive(purpose)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Make leaves alone a key that exists, or that another process makes meanwhile.
func (k Key) Make() error {
	if _, err := os.Lstat(k.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	secret := make([]byte, keySize)
	_, _ = rand.Read(secret) // It never fails.
	if err := os.MkdirAll(filepath.Dir(k.path()), 0o700); err != nil {
		return err
	}
	if err := safefile.Write(k.path(), secret, safefile.Options{NoReplace: true, Durability: safefile.SyncData}); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// ReadFile reads one byte past limit, so that a longer file fails its caller's check.
func ReadFile(path string, limit int64) ([]byte, fs.FileMode, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO would hang its reader.
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, 0, err
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	return data, info.Mode().Perm(), err
}
