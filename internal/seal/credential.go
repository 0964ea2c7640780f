// Package seal keeps a password out of the browser: it names the placeholders that stand for
// a credential, finds the fields that may receive it, and scrubs it from replies.
package seal

import (
	"fmt"
	"io"
	"net/url"
	"strings"
)

// Credential is a stored secret, with the host that may receive it.
type Credential struct {
	Name           string
	Host           string // with its port, unless that is 443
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

// Receives reports whether an address is https, on the credential's own host and port.
func (c Credential) Receives(u *url.URL) bool {
	return u.Scheme == "https" && strings.TrimSuffix(strings.ToLower(u.Host), ":443") == c.Host
}

// Format keeps the values out of whatever prints a credential.
func (c Credential) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "secret "+c.Name+" for "+c.Host)
}
