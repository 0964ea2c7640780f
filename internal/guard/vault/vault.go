// Package vault keeps sign-ins in one age-encrypted file in the state folder.
package vault

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sallyport/internal/state/safefile"
	"sallyport/internal/state/statedir"

	"filippo.io/age"
)

const (
	vaultFile     = "vault.age"
	formatVersion = 1
	maxVault      = 16 << 20
)

// contents is what the file holds once decrypted.
type contents struct {
	Version int              `json:"version"`
	Secrets map[string]entry `json:"secrets"`
}

type entry struct {
	User     string `json:"user,omitempty"`
	Password string `json:"password"`
}

// Load returns the named secrets. With no names it touches no file.
func Load(stateDir string, names []string) (map[string]Secret, error) {
	secrets := map[string]Secret{}
	if len(names) == 0 {
		return secrets, nil
	}
	entries, err := read(stateDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		e, ok := entries[name]
		if !ok {
			return nil, fmt.Errorf("the vault in %s has no secret %q; store it with `sallyport secret set %s`", stateDir, name, name)
		}
		secrets[name] = Secret(e)
	}
	return secrets, nil
}

// Names lists the stored secrets, sorted.
func Names(stateDir string) ([]string, error) {
	entries, err := read(stateDir)
	return slices.Sorted(maps.Keys(entries)), err
}

// Set stores a secret, in place of any with that name.
func Set(stateDir, name string, s Secret) error {
	if err := errors.Join(CheckName(name), s.check()); err != nil {
		return err
	}
	return update(stateDir, func(entries map[string]entry) error {
		entries[name] = entry(s)
		return nil
	})
}

// Remove deletes a secret. It is an error if there is none.
func Remove(stateDir, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return update(stateDir, func(entries map[string]entry) error {
		if _, ok := entries[name]; !ok {
			return fmt.Errorf("there is no secret %q; `sallyport secret list` shows the names", name)
		}
		delete(entries, name)
		return nil
	})
}

// update writes only what it could first read, so a vault that does not open is never replaced.
func update(stateDir string, change func(map[string]entry) error) error {
	held, err := lock(stateDir)
	if err != nil {
		return err
	}
	defer func() { _ = held.Close() }()
	entries, err := read(stateDir)
	if err != nil {
		return err
	}
	if err := change(entries); err != nil {
		return err
	}
	k, err := readKey(stateDir)
	if errors.Is(err, fs.ErrNotExist) { // read would have failed if there were a vault.
		k, err = makeKey(stateDir)
	}
	if err != nil {
		return err
	}
	encrypted, err := encrypt(k, contents{formatVersion, entries})
	if err == nil && len(encrypted) > maxVault {
		return errors.New("the vault would pass 16 MiB, so nothing was stored; remove some secrets")
	}
	if err == nil {
		err = statedir.Write(stateDir, vaultFile, encrypted, safefile.Options{})
	}
	if err != nil {
		return fmt.Errorf("write the vault: %w; free space in the state folder or mend its permissions, and try again", err)
	}
	return nil
}

func encrypt(k key, c contents) ([]byte, error) {
	var encrypted bytes.Buffer
	w, err := age.Encrypt(&encrypted, k.Recipient())
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.NewEncoder(w).Encode(c), w.Close())
	return encrypted.Bytes(), err
}

func read(stateDir string) (map[string]entry, error) {
	path := filepath.Join(stateDir, vaultFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return map[string]entry{}, nil
	}
	encrypted, _, err := readFile(path, maxVault)
	if err != nil {
		return nil, fmt.Errorf("read the vault: %w", withRemedy(stateDir, err))
	}
	k, err := readKey(stateDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the key of %s is missing; restore %s or pass the systemd credential %s, or move the vault away to start again",
			path, filepath.Join(stateDir, keyFile), credentialName)
	}
	if err != nil {
		return nil, err
	}
	return decrypt(k, path, encrypted)
}

// decrypt passes on no error of a parser, since one may quote what it read.
func decrypt(k key, path string, encrypted []byte) (map[string]entry, error) {
	r, err := age.Decrypt(bytes.NewReader(encrypted), k.X25519Identity)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return nil, fmt.Errorf("the key in %s does not open %s, which is left as it is; restore the key that made it, or move the vault away to start again", k.path, path)
	}
	var plain []byte
	if err == nil {
		plain, err = io.ReadAll(r)
	}
	var c contents
	if err == nil {
		err = json.Unmarshal(plain, &c)
	}
	switch {
	case c.Version > formatVersion:
		return nil, fmt.Errorf("%s has format %d, and this Sallyport reads format %d; upgrade Sallyport", path, c.Version, formatVersion)
	case err != nil || c.Version != formatVersion || c.Secrets == nil:
		return nil, fmt.Errorf("%s is damaged, and is left as it is; restore it from a backup, or move it away to start again", path)
	}
	return c.Secrets, nil
}
