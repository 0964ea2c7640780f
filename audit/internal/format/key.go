package format

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// The keys, in the state folder.
const (
	PrivateKeyFile = "keys/audit.key"
	PublicKeyFile  = "keys/audit.pub"
)

// SigningKey returns the state folder's key, making it on first use. When several runs start together,
// one key wins the link and all of them read that one back.
func SigningKey(stateDir string) (ed25519.PrivateKey, error) {
	path := filepath.Join(stateDir, PrivateKeyFile)
	key, err := ReadKey[ed25519.PrivateKey](path, x509.ParsePKCS8PrivateKey)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := makeKey(stateDir); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make the signing key: %w", err)
	}
	return ReadKey[ed25519.PrivateKey](path, x509.ParsePKCS8PrivateKey)
}

func makeKey(stateDir string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	privateDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	publicDER, err := x509.MarshalPKIXPublicKey(public)
	if err != nil {
		return err
	}
	privatePEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER})
	if err := publish(filepath.Join(stateDir, PrivateKeyFile), privatePEM, false); err != nil {
		return err
	}
	publicPEM := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER})
	return publish(filepath.Join(stateDir, PublicKeyFile), publicPEM, true)
}

// ReadKey reads a key in PEM.
func ReadKey[Key ed25519.PrivateKey | ed25519.PublicKey](path string, parse func([]byte) (any, error)) (Key, error) {
	data, err := ReadSmall(path)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	if block, _ := pem.Decode(data); block != nil {
		parsed, err := parse(block.Bytes)
		if key, ok := parsed.(Key); ok && err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 key in PEM; restore it, or use a new state folder", path)
}
