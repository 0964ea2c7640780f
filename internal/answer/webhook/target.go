// Package webhook tells a policy's notify targets of each new question.
//
// An address may be a secret, so no error or message here holds any part of one, or anything that a receiver said.
package webhook

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"sallyport/internal/state/pemfile"
	"sallyport/internal/state/smallfile"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

const (
	maxFile        = 8 << 10
	minKey, maxKey = 24, 64 // bytes, as Standard Webhooks has it
	maxKeys        = 2      // the new and the old
)

// Target is one receiver. The runs of a policy share it, and so its bounds.
type Target struct {
	name        string // stands for the address in messages
	address     string
	keys        [][]byte
	slack       bool
	client      *http.Client
	retryTiming retryTiming

	queue, sending chan struct{} // one token for each undelivered notice, and for each request
	failing        atomic.Bool
}

// Load reads the addresses and keys of a policy's targets.
func Load(p *policy.Policy) ([]*Target, error) {
	if len(p.Notify) == 0 {
		return nil, nil
	}
	roots, err := trustedRoots(p.Upstream)
	if err != nil {
		return nil, err
	}
	var targets []*Target
	for i, hook := range p.Notify {
		t := &Target{
			name: fmt.Sprintf("webhook %d of the policy %q", i+1, p.Name), slack: hook.Slack, retryTiming: usualTiming,
			queue: make(chan struct{}, maxQueued), sending: make(chan struct{}, maxSending),
		}
		if err := t.load(hook, p.Upstream, roots); err != nil {
			return nil, fmt.Errorf("%s: %w", t.name, err)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (t *Target) load(hook policy.Webhook, upstream policy.Upstream, roots *x509.CertPool) (err error) {
	source := "notify.url"
	if t.address = hook.URL; hook.URLFile != "" {
		if t.address, err = readSecret(hook.URLFile); err != nil {
			return fmt.Errorf("notify.url_file: %w", err)
		}
		source = "notify.url_file: " + hook.URLFile
	}
	_, loopback, err := policyfile.WebhookAddress(t.address)
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if loopback {
		upstream.Proxy = nil // The proxy's loopback is not ours, and it would see plain http.
	}
	t.client = newClient(upstream.Proxy, roots)
	if hook.SecretFile == "" {
		return nil
	}
	if t.keys, err = readKeys(hook.SecretFile); err != nil {
		return fmt.Errorf("notify.secret_file: %w", err)
	}
	return nil
}

func readKeys(path string) ([][]byte, error) {
	text, err := readSecret(path)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for word := range strings.FieldsSeq(text) {
		encoded, marked := strings.CutPrefix(word, "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !marked || err != nil || len(key) < minKey || len(key) > maxKey || len(keys) == maxKeys {
			return nil, fmt.Errorf("%s: expected one key or two, each whsec_ and %d to %d bytes in base64; make one with `echo whsec_$(openssl rand -base64 32)`",
				path, minKey, maxKey)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func readSecret(path string) (string, error) {
	// Opening a pipe would hold up the start.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file; name one", path)
	}
	data, err := smallfile.Read(path, maxFile+1)
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	switch {
	case err != nil:
		return "", err
	case text == "" || len(data) > maxFile:
		return "", fmt.Errorf("%s is empty or over %d bytes; put only the value in it", path, maxFile)
	case strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s is not UTF-8 text; save it as that", path)
	}
	return text, nil
}

// trustedRoots gives nil for the system's alone.
func trustedRoots(u policy.Upstream) (*x509.CertPool, error) {
	extra, err := pemfile.Authorities(u)
	if extra == nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool() // trusts less, never more
	}
	pool.AppendCertsFromPEM(extra)
	return pool, nil
}
