package audit

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// A head vouches for the first Seq lines of one run's record.
type head struct {
	Version   int    `json:"v"`
	Run       string `json:"run"`
	Seq       uint64 `json:"seq"`
	Hash      string `json:"hash"`   // of line Seq
	Closed    bool   `json:"closed"` // no line may follow
	Signature []byte `json:"signature"`
}

func (h head) signedText() []byte {
	return fmt.Appendf(nil, "sallyport audit head\n%d\n%s\n%d\n%s\n%t\n", h.Version, h.Run, h.Seq, h.Hash, h.Closed)
}

// write signs the head and publishes it with place.
func (h head) write(stateDir string, key ed25519.PrivateKey, place func(from, to string) error) error {
	h.Signature = ed25519.Sign(key, h.signedText())
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return publish(headPath(stateDir, h.Run), append(data, '\n'), place)
}

// readHead returns the run's head only if this state folder's key signed it for this run.
func readHead(stateDir, run string) (head, error) {
	data, err := readSmall(headPath(stateDir, run))
	if errors.Is(err, fs.ErrNotExist) {
		return head{}, errors.New("the signed head is missing")
	}
	if err != nil {
		return head{}, fmt.Errorf("read the head: %w", err)
	}
	var h head
	if json.Unmarshal(data, &h) != nil {
		return head{}, errors.New("the head is damaged")
	}
	if h.Version != formatVersion {
		return head{}, fmt.Errorf("the head %w", versionError(h.Version))
	}
	key, err := verifyingKey(stateDir)
	if err != nil {
		return head{}, err
	}
	if !ed25519.Verify(key, h.signedText(), h.Signature) {
		return head{}, errors.New("the head's signature is wrong: the head was edited, or the key was replaced")
	}
	if h.Run != run {
		return head{}, fmt.Errorf("the head belongs to run %.128q", h.Run)
	}
	return h, nil
}

func versionError(found int) error {
	return fmt.Errorf("has format version %d, and this Sallyport reads version %d; use the release that wrote it", found, formatVersion)
}
