package dotted

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
)

const (
	changeCipherRecord = 20
	alertRecord        = 21
	handshakeRecord    = 22
	dataRecord         = 23

	maxContent = 16 << 10
)

var errRecord = errors.New("a TLS record is not what was expected")

// direction protects the records that go one way.
type direction struct {
	aead  cipher.AEAD
	iv    []byte
	count uint64
}

func newDirection(secret []byte) *direction {
	block, _ := aes.NewCipher(expand(secret, "key", nil, 16)) // The key has a valid length.
	aead, _ := cipher.NewGCM(block)
	return &direction{aead: aead, iv: expand(secret, "iv", nil, aead.NonceSize())}
}

func (d *direction) nextNonce() []byte {
	nonce := binary.BigEndian.AppendUint64(make([]byte, 4, 12), d.count)
	d.count++
	subtle.XORBytes(nonce, nonce, d.iv)
	return nonce
}

func (d *direction) encrypt(to []byte, kind byte, content []byte) []byte {
	for part := range slices.Chunk(content, maxContent) {
		header := binary.BigEndian.AppendUint16([]byte{dataRecord, 3, 3}, uint16(len(part)+1+d.aead.Overhead()))
		to = d.aead.Seal(append(to, header...), d.nextNonce(), append(part, kind), header)
	}
	return to
}

// conn has one reader at a time.
type conn struct {
	net.Conn
	in     *direction
	unread []byte

	writing sync.Mutex
	out     *direction
}

func (c *conn) readRecord() (kind byte, content []byte, err error) {
	header := make([]byte, recordHeader)
	for header[0] == 0 || header[0] == changeCipherRecord {
		if _, err := io.ReadFull(c.Conn, header); err != nil {
			return 0, nil, err
		}
		content = make([]byte, binary.BigEndian.Uint16(header[3:]))
		if _, err := io.ReadFull(c.Conn, content); err != nil {
			return 0, nil, err
		}
	}
	content, err = c.in.aead.Open(content[:0], c.in.nextNonce(), content, header)
	if content = bytes.TrimRight(content, "\x00"); err != nil || len(content) == 0 {
		return 0, nil, errRecord
	}
	return content[len(content)-1], content[:len(content)-1], nil
}

func (c *conn) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		kind, content, err := c.readRecord()
		switch {
		case err != nil:
			return 0, err
		case kind == alertRecord:
			return 0, io.EOF
		case kind != dataRecord:
			return 0, errRecord
		}
		c.unread = content
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.Conn.Write(c.out.encrypt(nil, dataRecord, p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
