// Package standin gives the agent an HttpOnly cookie in a form that it can keep and hand back, and cannot read.
//
// A stand-in is the whole cookie, encrypted. So a saved login works in a later run with the same key, and nowhere else.
// It is "sallyport-hidden-1." and, in base64url, a 12-byte nonce and the AES-256-GCM text of 8 characters that name the
// run, followed by the cookie in JSON.
package standin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"sync"
)

const (
	// Prefix starts every stand-in.
	Prefix = "sallyport-hidden-"

	// Unknown tells a person why stand-ins were not used.
	Unknown = "Their values are stand-ins for other cookies, or were saved under another state folder's key. Sign in again, and save the login anew."

	version   = "1."
	nonceSize = 12
	runIDSize = 8

	maxInHeader = 4000 // clients drop a cookie of more than 4,096 bytes
	maxShort    = 1024
)

// Cookie has the members of the DevTools protocol's CookieParam, and is stored so in a stand-in.
type Cookie struct {
	Name      string     `json:"name"`
	Value     string     `json:"value"`
	Domain    string     `json:"domain"` // with a leading dot if it covers subdomains
	Path      string     `json:"path"`
	Expires   float64    `json:"expires,omitzero"` // in Unix seconds; not positive for a session's
	Secure    bool       `json:"secure,omitzero"`
	SameSite  string     `json:"sameSite,omitzero"`
	Partition *Partition `json:"partitionKey,omitzero"`
	// Sent marks one that is known only from a request to Domain. It can be sent there again, and not stored.
	Sent bool `json:"sent,omitzero"`
}

// Partition is the site within which a partitioned cookie is sent.
type Partition struct {
	Site      string `json:"topLevelSite"`
	CrossSite bool   `json:"hasCrossSiteAncestor"`
}

// Key makes and opens the stand-ins of one run. It is safe for concurrent use.
type Key struct {
	cipher cipher.AEAD
	mac    []byte
	run    string

	mu    sync.Mutex
	short map[string]Cookie // by label: those whose stand-in was too long for a header
}

// NewKey takes a secret of 32 bytes. Given none, it makes one that ends with the run.
func NewKey(secret []byte) *Key {
	if secret == nil {
		secret = []byte(rand.Text())
	}
	block, _ := aes.NewCipher(sum(secret, "cipher")) // Neither fails with a key of this size.
	gcm, _ := cipher.NewGCM(block)
	return &Key{cipher: gcm, mac: sum(secret, "mac"), run: rand.Text()[:runIDSize]}
}

func sum(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// Label stands for a value of which only the name is known. Nothing opens it.
func (k *Key) Label(name, value string) string {
	if value == "" { // Sites delete a cookie so.
		return ""
	}
	return Prefix + hex.EncodeToString(sum(k.mac, k.run+name+"\x00"+value)[:nonceSize])
}

// Hide gives one cookie the same stand-in throughout a run.
func (k *Key) Hide(c Cookie) string {
	if c.Value == "" {
		return ""
	}
	encoded, _ := json.Marshal(c) // It has no member that can fail.
	plain := k.run + string(encoded)
	nonce := sum(k.mac, plain)[:nonceSize:nonceSize]
	return Prefix + version + base64.RawURLEncoding.EncodeToString(k.cipher.Seal(nonce, nonce, []byte(plain), nil))
}

// hideInHeader gives a long cookie a label instead, which opens only in this run.
func (k *Key) hideInHeader(c Cookie) string {
	standIn := k.Hide(c)
	if len(c.Name)+len(standIn) <= maxInHeader {
		return standIn
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.short == nil || len(k.short) == maxShort {
		k.short = map[string]Cookie{}
	}
	label := k.Label(c.Name, standIn)
	k.short[label] = c
	return label
}

// Open returns the cookie in a stand-in, if it has this name. saved is true if another run made it.
func (k *Key) Open(name, standIn string) (c Cookie, saved, ok bool) {
	k.mu.Lock()
	short, known := k.short[standIn]
	k.mu.Unlock()
	if known && short.Name == name {
		return short, false, true
	}
	encoded, found := strings.CutPrefix(standIn, Prefix+version)
	encrypted, err := base64.RawURLEncoding.DecodeString(encoded)
	if !found || err != nil || len(encrypted) < nonceSize {
		return c, false, false
	}
	plain, err := k.cipher.Open(nil, encrypted[:nonceSize], encrypted[nonceSize:], nil)
	if err != nil || json.Unmarshal(plain[runIDSize:], &c) != nil || c.Name != name {
		return Cookie{}, false, false
	}
	return c, string(plain[:runIDSize]) != k.run, true
}
