package flow

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sallyport/audit/redact"
)

const (
	maxFields   = 64
	maxControls = 12
	maxAddress  = 2000
)

var (
	fieldRoles  = []string{"textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider"}
	digits      = regexp.MustCompile(`\p{Nd}+(?:[.,]\p{Nd}+)*`)
	addressPart = regexp.MustCompile(`[^/?&=#;]+`)
)

// Page is what a browser shows now.
type Page struct {
	URL      string
	Dialog   bool
	Elements []Target // in reading order
}

// Fingerprint is enough of a page to know it again when its content has changed. It holds none of the page's text.
type Fingerprint struct {
	Address  string   `json:"address"`
	Dialog   bool     `json:"dialog,omitempty"`
	Fields   []string `json:"fields,omitempty"`
	Controls []string `json:"controls,omitempty"` // the first ones, which are mostly the site's own and not its data
}

func (p Page) fingerprint() Fingerprint {
	fields, controls := p.shape()
	return Fingerprint{generalize(p.URL), p.Dialog, fields[:min(len(fields), maxFields)], controls[:min(len(controls), maxControls)]}
}

// shape gives a digest for each distinct element, leaving out its numbers: "Inbox (3)" is "Inbox (12)".
func (p Page) shape() (fields, controls []string) {
	seen := map[string]bool{}
	for _, e := range p.Elements {
		sum := sha256.Sum256([]byte(e.Role + " " + digits.ReplaceAllString(e.Name, "0")))
		switch digest := hex.EncodeToString(sum[:4]); {
		case seen[digest]:
		case slices.Contains(fieldRoles, e.Role):
			seen[digest], fields = true, append(fields, digest)
		default:
			seen[digest], controls = true, append(controls, digest)
		}
	}
	return fields, controls
}

// Confirm says how a page differs from the one that was marked, or returns nil.
func (f Fingerprint) Confirm(p Page) error {
	now := p.fingerprint()
	_, controls := p.shape()
	switch {
	case now.Address != f.Address:
		return fmt.Errorf("the address is not like %s", f.Address)
	case now.Dialog != f.Dialog:
		return errors.New("a dialog is open where there was none, or the reverse")
	case 3*shared(f.Fields, now.Fields) < 2*max(len(f.Fields), len(now.Fields)):
		return errors.New("the page has other fields")
	case 4*shared(f.Controls, controls) < len(f.Controls):
		return errors.New("the page has other controls")
	}
	return nil
}

func shared(a, b []string) (n int) {
	for _, digest := range a {
		if slices.Contains(b, digest) {
			n++
		}
	}
	return n
}

// withoutAnchor keeps a fragment only if it is a route.
func withoutAnchor(address string) string {
	if before, fragment, _ := strings.Cut(address, "#"); !strings.ContainsAny(fragment, "/!=") {
		return before
	}
	return address
}

// generalize puts * for each part of an address, after its host, that may be an id or a secret.
func generalize(address string) string {
	address = redact.URL(withoutAnchor(address))
	scheme, rest, _ := strings.Cut(address, "://")
	if host, path, found := strings.Cut(rest, "/"); found {
		address = scheme + "://" + host + "/" + addressPart.ReplaceAllStringFunc(path, func(part string) string {
			if part == "REDACTED" || digits.MatchString(unescaped(part)) || looksSecret(part) {
				return "*"
			}
			return part
		})
	}
	return strings.ToValidUTF8(address[:min(len(address), maxAddress)], "")
}
