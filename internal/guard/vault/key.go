package vault

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sallyport/internal/state/safefile"
	"sallyport/internal/state/statedir"

	"filippo.io/age"
)

const (
	keyFile        = "keys/vault.key"
	credentialName = "sallyport-vault-key"
	maxKeyFile     = 64 << 10
)

type key struct {
	*age.X25519Identity
	path string
}

// readKey prefers systemd's credential. With no key at all, the error is fs.ErrNotExist.
func readKey(stateDir string) (key, error) {
	if dir := os.Getenv("CREDENTIALS_DIRECTORY"); dir != "" {
		// Its mode is systemd's business: an ACL for the service's user shows as group access.
		if k, _, err := parseKey(filepath.Join(dir, credentialName)); !errors.Is(err, fs.ErrNotExist) {
			return k, err
		}
	}
	k, mode, err := parseKey(filepath.Join(stateDir, keyFile))
	if err == nil && mode&0o077 != 0 {
		return key{}, fmt.Errorf("the vault's key is open to other users (mode %04o); run `chmod 600 %s`", mode, k.path)
	}
	return k, withRemedy(stateDir, err)
}

func parseKey(path string) (key, fs.FileMode, error) {
	data, mode, err := readFile(path, maxKeyFile)
	if err != nil {
		return key{}, 0, fmt.Errorf("read the vault's key: %w", err)
	}
	// The parser's error is dropped, since it may quote the key.
	if identities, err := age.ParseIdentities(bytes.NewReader(data)); err == nil && len(identities) == 1 {
		if identity, ok := identities[0].(*age.X25519Identity); ok {
			return key{identity, path}, mode, nil
		}
	}
	return key{}, 0, fmt.Errorf("%s does not hold one age key (AGE-SECRET-KEY-1...); restore it from a backup", path)
}

// makeKey is called under the lock, and only while there is neither a vault nor a key.
func makeKey(stateDir string) (key, error) {
	identity, err := age.GenerateX25519Identity()
	if err == nil {
		err = statedir.Write(stateDir, keyFile, []byte(identity.String()+"\n"), safefile.Options{NoReplace: true})
	}
	if err != nil {
		return key{}, fmt.Errorf("make the vault's key: %w", err)
	}
	return key{identity, filepath.Join(stateDir, keyFile)}, nil
}
