package records

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"sallyport/audit/internal/format"
)

// A head is rewritten in place, and a read at that moment may get parts of two.
const (
	headTries = 4
	headPause = 5 * time.Millisecond
)

var (
	errHeadDamaged = errors.New("the head is damaged")
	errHeadForged  = errors.New("the head's signature is wrong: the head was edited, or the key was replaced")
)

// readHead returns the run's head only if this state folder's key signed it for this run.
func readHead(stateDir, run string) (format.Head, error) {
	h, err := readHeadOnce(stateDir, run)
	for try := 1; try < headTries && (errors.Is(err, errHeadDamaged) || errors.Is(err, errHeadForged)); try++ {
		if hasWriter(stateDir, run) {
			time.Sleep(headPause)
		}
		h, err = readHeadOnce(stateDir, run)
	}
	return h, err
}

func hasWriter(stateDir, run string) bool {
	record, err := format.OpenRegular(format.RecordPath(stateDir, run))
	if err != nil {
		return false
	}
	defer func() { _ = record.Close() }()
	return isLive(record)
}

func readHeadOnce(stateDir, run string) (format.Head, error) {
	data, err := format.ReadSmall(format.HeadPath(stateDir, run))
	if errors.Is(err, fs.ErrNotExist) {
		return format.Head{}, errors.New("the signed head is missing")
	}
	if err != nil {
		return format.Head{}, fmt.Errorf("read the head: %w", err)
	}
	var h format.Head
	if json.Unmarshal(data, &h) != nil {
		return format.Head{}, errHeadDamaged
	}
	if h.Version != format.Version {
		return format.Head{}, fmt.Errorf("the head %w", versionError(h.Version))
	}
	key, err := verifyingKey(stateDir)
	if err != nil {
		return format.Head{}, err
	}
	if !ed25519.Verify(key, h.SignedText(), h.Signature) {
		return format.Head{}, errHeadForged
	}
	if h.Run != run {
		return format.Head{}, fmt.Errorf("the head belongs to run %.128q", h.Run)
	}
	return h, nil
}

func versionError(found int) error {
	return fmt.Errorf("has format version %d, and this Sallyport reads version %d; use the release that wrote it", found, format.Version)
}

// verifyingKey falls back on the public key's file, so that a copy can be checked without the secret.
func verifyingKey(stateDir string) (ed25519.PublicKey, error) {
	private, err := format.ReadKey[ed25519.PrivateKey](filepath.Join(stateDir, format.PrivateKeyFile), x509.ParsePKCS8PrivateKey)
	if errors.Is(err, fs.ErrNotExist) {
		return format.ReadKey[ed25519.PublicKey](filepath.Join(stateDir, format.PublicKeyFile), x509.ParsePKIXPublicKey)
	}
	if err != nil {
		return nil, err
	}
	return private.Public().(ed25519.PublicKey), nil
}
