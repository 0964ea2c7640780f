package origintls

import (
	"context"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sallyport/proxy/internal/message"
)

const (
	// Chromium's limits on fetching the issuers of one chain.
	maxFetches   = 5                //limit:issuer-fetches
	fetchTimeout = 15 * time.Second //limit:issuer-wait

	maxKeptIssuers = 256
)

// Fetch gets the file at an address that a host's certificate names for its issuer.
type Fetch func(ctx context.Context, host, address string) ([]byte, error)

// verify checks the authority, then the name, then the dates, which is the order in which Chromium complains.
func (c *Client) verify(ctx context.Context, host string, sent []*x509.Certificate) error {
	leaf, now := sent[0], time.Now()
	options := x509.VerifyOptions{Roots: c.roots(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	if now.After(leaf.NotAfter) {
		options.CurrentTime = leaf.NotAfter
	} else if now.Before(leaf.NotBefore) {
		options.CurrentTime = leaf.NotBefore
	}
	inDate := options.CurrentTime.Equal(now)
	err := c.findChain(ctx, host, sent, options)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	outOfDate := isInvalid && invalid.Reason == x509.Expired
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	switch wrongName := verifyName(leaf, host); {
	case unknown && !unfitIssuer.MatchString(err.Error()):
		return &message.Failure{Name: "ERR_CERT_AUTHORITY_INVALID", Err: err}
	case err != nil && !outOfDate:
		return &message.Failure{Name: "ERR_CERT_INVALID", Err: err}
	case wrongName != nil:
		return &message.Failure{Name: "ERR_CERT_COMMON_NAME_INVALID", Err: wrongName}
	case outOfDate:
		return &message.Failure{Name: "ERR_CERT_DATE_INVALID", Err: err}
	case !inDate:
		return message.Fail("ERR_CERT_DATE_INVALID", fmt.Sprintf("the certificate is valid only from %s to %s",
			leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339)))
	}
	return nil
}

// unfitIssuer finds Go's hint that the issuer is known, but signed with SHA-1 or without the right to. It picks only the failure's name.
var unfitIssuer = regexp.MustCompile(`possibly because of "x509: (cannot verify signature: insecure algorithm|invalid signature: parent certificate cannot sign)`)

// verifyName overlooks a dot at the end of a name in the certificate, as Chromium does.
func verifyName(leaf *x509.Certificate, host string) error {
	trimmed := *leaf
	trimmed.DNSNames = nil
	for _, name := range leaf.DNSNames {
		trimmed.DNSNames = append(trimmed.DNSNames, strings.TrimSuffix(name, "."))
	}
	return trimmed.VerifyHostname(host)
}

// findChain fetches issuers only while what it has leads to no root. A fetched one is trusted no more than one that was sent.
func (c *Client) findChain(ctx context.Context, host string, sent []*x509.Certificate, options x509.VerifyOptions) error {
	var addresses []string
	add := func(certificates []*x509.Certificate) {
		for _, certificate := range certificates {
			options.Intermediates.AddCert(certificate)
			for _, address := range certificate.IssuingCertificateURL {
				if len(addresses) < maxFetches && !slices.Contains(addresses, address) {
					addresses = append(addresses, address)
				}
			}
		}
	}
	add(sent)
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var missed error
	for next := 0; ; next++ {
		_, err := sent[0].Verify(options)
		invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
		expired := isInvalid && invalid.Reason == x509.Expired // an issuer, which may have been renewed
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown && !expired {
			return err
		} else if next == len(addresses) && missed != nil {
			return fmt.Errorf("%w; its issuer could not be fetched: %v", err, missed) //nolint:errorlint // The first names the failure.
		} else if next == len(addresses) {
			return err
		}
		fetched, err := c.issuers.at(ctx, host, addresses[next])
		if add(fetched); err != nil {
			missed = err
		}
	}
}

// issuers keeps what has been fetched, and lets a page's connections share one fetch.
type issuers struct {
	fetch Fetch

	mu        sync.Mutex
	byAddress map[string]func() ([]*x509.Certificate, error)
}

func (all *issuers) at(ctx context.Context, host, address string) ([]*x509.Certificate, error) {
	all.mu.Lock()
	if all.byAddress == nil || len(all.byAddress) >= maxKeptIssuers {
		all.byAddress = map[string]func() ([]*x509.Certificate, error){}
	}
	get := all.byAddress[address]
	if get == nil {
		get = sync.OnceValues(func() (fetched []*x509.Certificate, err error) {
			file, err := all.fetch(ctx, host, address)
			if err == nil {
				fetched, err = parseIssuers(file)
			}
			if err != nil {
				all.mu.Lock()
				defer all.mu.Unlock()
				delete(all.byAddress, address)
			}
			return fetched, err
		})
		all.byAddress[address] = get
	}
	all.mu.Unlock()
	return get()
}

// parseIssuers reads DER, PEM, or the PKCS #7 of a .p7c file.
func parseIssuers(file []byte) ([]*x509.Certificate, error) {
	if block, _ := pem.Decode(file); block != nil {
		file = block.Bytes
	}
	var bundle struct {
		Type   asn1.ObjectIdentifier
		Signed struct {
			Version             int
			Algorithms, Content asn1.RawValue
			Certificates        asn1.RawValue `asn1:"tag:0"`
		} `asn1:"explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(file, &bundle); err == nil {
		file = bundle.Signed.Certificates.Bytes
	}
	return x509.ParseCertificates(file)
}
