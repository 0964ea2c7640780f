// Package token keeps the tokens of MCP clients and of a hub's people, as digests, and counts the clients' calls.
package token

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"sallyport/internal/text/plaintext"
)

// One of these begins every token, so that other doors can turn it away and scanners can find it.
const (
	Prefix         = "sallyport_mcp_"
	PersonalPrefix = "sallyport_person_"
)

// The roles of an MCP client, and of a person.
const (
	Reader = "reader"
	Author = "author"

	Viewer   = "viewer"
	Approver = "approver"
)

const (
	maxTokens   = 1000 //limit:tokens
	maxDailyCap = 1_000_000_000
)

var (
	nameSyntax   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$`)
	digestSyntax = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Token is all that is kept of one.
type Token struct {
	Name     string    `json:"name"`
	Policy   string    `json:"policy"`
	Role     string    `json:"role"`
	DailyCap int       `json:"daily_cap,omitempty"` // 0 leaves it to the policy
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Digest   string    `json:"sha256,omitempty"`
}

// Check says what is wrong with the parts that a person chooses. It quotes none, since one may be a pasted token.
func (t Token) Check() error {
	switch {
	case !nameSyntax.MatchString(t.Name) || strings.HasPrefix(t.Name, Prefix) || strings.HasPrefix(t.Name, PersonalPrefix):
		return errors.New("a token's name is 1 to 64 letters, digits and _.@-, begins with a letter or digit, and is not the token itself")
	case t.Personal() && (t.Policy != "" || t.DailyCap != 0):
		return errors.New("a person's token holds for every policy and has no cap; drop --policy and --daily-cap")
	case t.Personal():
		return nil
	case !plaintext.IsName(t.Policy, 256):
		return errors.New("give --policy the name that stands in the policy, such as expenses, and not its path")
	case t.Role != Reader && t.Role != Author:
		return errors.New("give --role reader, which can change nothing, or --role author; for a person at a hub, --role viewer or --role approver")
	case t.DailyCap < 0 || t.DailyCap > maxDailyCap:
		return fmt.Errorf("--daily-cap is from 1 to %d calls", maxDailyCap)
	}
	return nil
}

// Personal reports whether the token is a person's. Such a one opens a hub, and no MCP route.
func (t Token) Personal() bool { return t.Role == Viewer || t.Role == Approver }

// Expired reports whether the token's time has passed.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// ID tells a token from an earlier one of the same name.
func (t Token) ID() string { return t.Digest[:16] }

// Digest is how a token is stored and looked up. Tokens are random, so a fast hash serves.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Create stores a new token and returns its text, which is kept nowhere.
func Create(stateDir string, t Token) (secret string, err error) {
	if err := t.Check(); err != nil {
		return "", err
	}
	if secret = Prefix; t.Personal() {
		secret = PersonalPrefix
	}
	secret += strings.ToLower(rand.Text() + rand.Text())
	t.Digest, t.Created = Digest(secret), time.Now().UTC().Truncate(time.Second)
	err = update(stateDir, func(tokens []Token) ([]Token, error) {
		if index(tokens, t.Name) >= 0 {
			return nil, fmt.Errorf("there is already a token %q; choose another name, or revoke that one first", t.Name)
		}
		if len(tokens) >= maxTokens {
			return nil, fmt.Errorf("there are already %d tokens, which is the limit; revoke one first", maxTokens)
		}
		return append(tokens, t), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke removes a token. It is an error if there is none.
func Revoke(stateDir, name string) error {
	var gone Token
	err := update(stateDir, func(tokens []Token) ([]Token, error) {
		at := index(tokens, name)
		if at < 0 {
			return nil, fmt.Errorf("no token in %s has that name; `sallyport token list` shows the names", stateDir)
		}
		gone = tokens[at]
		return slices.Delete(tokens, at, at+1), nil
	})
	if err == nil {
		forgetCalls(stateDir, gone)
	}
	return err
}

func index(tokens []Token, name string) int {
	return slices.IndexFunc(tokens, func(t Token) bool { return t.Name == name })
}
