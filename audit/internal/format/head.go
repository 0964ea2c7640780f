package format

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// HeadSize is one sector, which a disk writes whole or not at all.
const HeadSize = 512

// Head vouches for the first Seq lines of one run's record.
type Head struct {
	Version   int    `json:"v"`
	Run       string `json:"run"`
	Seq       uint64 `json:"seq"`
	Hash      string `json:"hash"`   // of line Seq
	Closed    bool   `json:"closed"` // no line may follow
	Signature []byte `json:"signature"`
}

// SignedText is what the signature covers.
func (h Head) SignedText() []byte {
	return fmt.Appendf(nil, "sallyport audit head\n%d\n%s\n%d\n%s\n%t\n", h.Version, h.Run, h.Seq, h.Hash, h.Closed)
}

// Write signs the head and puts it on disk. A head of no lines starts a run, so it fails with fs.ErrExist if there is one.
func (h Head) Write(stateDir string, key ed25519.PrivateKey) error {
	h.Signature = ed25519.Sign(key, h.SignedText())
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	path, padded, later := HeadPath(stateDir, h.Run), fmt.Appendf(nil, "%-*s\n", HeadSize-1, data), h.Seq > 0 || h.Closed
	if info, err := os.Lstat(path); !later || err != nil || !info.Mode().IsRegular() || info.Size() != HeadSize {
		return publish(path, padded, later)
	}
	// A write waits for this, and a new file would cost two commits of the file system's journal.
	file, err := os.OpenFile(path, os.O_WRONLY|unix.O_DSYNC, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(padded)
	return errors.Join(err, file.Close())
}
