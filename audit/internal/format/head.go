package format

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
)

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
	return publish(HeadPath(stateDir, h.Run), append(data, '\n'), h.Seq > 0 || h.Closed)
}
