package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const maxReplyHead = 64 << 10

// failure is why one try did not deliver, in words of our own.
type failure struct {
	why   string
	final bool          // another try would end alike
	after time.Duration // from Retry-After
}

func newClient(proxy *url.URL, roots *x509.CertPool) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:           http.ProxyURL(proxy),
			TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			// A dial outlives its request, so it needs bounds of its own.
			DialContext:            (&net.Dialer{Timeout: usualTiming.try}).DialContext,
			TLSHandshakeTimeout:    usualTiming.try,
			MaxConnsPerHost:        maxSending,
			MaxResponseHeaderBytes: maxReplyHead,
			DisableKeepAlives:      true, // Notices are rare, and a reload then leaves nothing open.
			DisableCompression:     true,
		},
	}
}

// post makes one try. It never reads the reply's body, so that cannot be too long or too slow.
func (t *Target) post(ctx context.Context, id string, body []byte) *failure {
	ctx, cancel := context.WithTimeout(ctx, t.retryTiming.try)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.address, bytes.NewReader(body))
	if err != nil {
		return &failure{why: "its address is not usable", final: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Sallyport")
	t.sign(request.Header, id, body)
	reply, err := t.client.Do(request)
	if err != nil {
		return &failure{why: explain(err)}
	}
	_ = reply.Body.Close()
	status := reply.StatusCode
	why := strings.TrimSpace(fmt.Sprintf("it answered %d %s", status, http.StatusText(status)))
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return &failure{why: why + ", and redirects are not followed; give the final address", final: true}
	case status/100 == 5 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return &failure{why: why, after: retryAfter(reply.Header.Get("Retry-After"), time.Now())}
	}
	return &failure{why: why + "; check its address, key and format", final: true}
}

// sign follows Standard Webhooks, with one signature for each key.
func (t *Target) sign(header http.Header, id string, body []byte) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	var signatures []string
	for _, key := range t.keys {
		mac := hmac.New(sha256.New, key)
		_, _ = fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	if signatures != nil {
		header.Set("Webhook-Signature", strings.Join(signatures, " "))
	}
}

func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second //nolint:gosec // 31 bits fit.
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}

// explain never quotes err, which names the address and may repeat what the receiver sent.
func explain(err error) string {
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return "the certificate is not trusted for that name; a private authority goes in upstream.ca_file"
	}
	if op, is := errors.AsType[*net.OpError](err); is && op.Op == "proxyconnect" {
		return "upstream.proxy cannot be reached"
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return "its name does not resolve"
	}
	if late, is := errors.AsType[net.Error](err); is && late.Timeout() {
		return "it did not answer in time"
	}
	if errno, is := errors.AsType[syscall.Errno](err); is {
		return errno.Error()
	}
	return "no usable reply came from it, or from upstream.proxy if that is set"
}
