// Package placeholders keeps a password out of the browser: it names the placeholders that stand for
// a credential, finds the fields that may receive it, and scrubs it from replies.
//
// Scrubbing has gaps:
//   - It misses a password that is hashed, zipped, drawn, in a legacy charset or in base64 with line breaks, and one that comes
//     back on a WebSocket or from another host.
//   - In base64, up to four bits of the first byte and of the last remain.
//   - A host that echoes its input lets the agent test guesses, since a right one comes back as the placeholder.
package placeholders

import (
	"fmt"
	"io"
	"net/url"
	"strings"

	"sallyport/policy"
)

// Credential is a stored secret, with the host that may receive it.
type Credential struct {
	Name           string
	Host           string // as the policy spells it
	User, Password string `json:"-"`
	Fill           bool   // it is filled in the page, not at the network gate
}

// UserPlaceholders are what an agent types for the user name. The second passes for an e-mail address.
func (c Credential) UserPlaceholders() []string {
	user := "sallyport-" + c.Name + "-user"
	return []string{user, user + "@sealed.invalid"}
}

// PasswordPlaceholder is what an agent types for the password.
func (c Credential) PasswordPlaceholder() string { return "sallyport-" + c.Name + "-password" }

// Receives reports whether an address has the credential's own scheme, host and port. Plain http must stay on this machine.
func (c Credential) Receives(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http" && policy.OnLoopback(u.Hostname())) && origin(u) == c.Origin()
}

// Origin is the credential's host as a page's location.origin spells it.
func (c Credential) Origin() string { return origin(policy.EntryURL(c.Host)) }

func origin(u *url.URL) string {
	usual := map[string]string{"https": ":443", "http": ":80"}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual[u.Scheme])
}

// Format keeps the values out of whatever prints a credential.
func (c Credential) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "secret "+c.Name+" for "+c.Host)
}
