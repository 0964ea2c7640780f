package vault

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sallyport/internal/text/plaintext"
)

const (
	maxInput = 16 << 10 // bytes of a user name and password together //limit:secret
	maxName  = 64       // runes
	withheld = "[secret]"
)

// Secret is a sign-in. User may be empty. Printing or encoding it shows neither field.
type Secret struct{ User, Password string }

func (Secret) String() string { return withheld }

// Format covers every verb, %#v and %d too.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, withheld) }

// MarshalText also serves JSON, YAML and slog.
func (Secret) MarshalText() ([]byte, error) { return []byte(withheld), nil }

// CheckName accepts what a policy's credentials.secret does. It does not repeat a bad name, which may be a misplaced password.
func CheckName(name string) error {
	if !plaintext.IsName(name, maxName) {
		return errors.New(`that is not a usable name; use up to 64 letters, digits, "_", "-" and ".", starting with a letter or digit`)
	}
	return nil
}

// Parse reads a user name and a password on two lines, or a password alone.
func Parse(r io.Reader) (Secret, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if err != nil {
		return Secret{}, fmt.Errorf("read the secret: %w", err)
	}
	if len(data) > maxInput {
		return Secret{}, badInput("the input is longer than 16 KiB")
	}
	// Windows PowerShell writes UTF-16 with a byte order mark.
	if data, _, err = transform.Bytes(encodings.BOMOverride(transform.Nop), data); err != nil {
		return Secret{}, badInput("the input is not UTF-8 text")
	}
	lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n"), "\n")
	s := Secret{Password: lines[len(lines)-1]}
	switch {
	case len(lines) > 2:
		return Secret{}, badInput(fmt.Sprintf("the input has %d lines, counting empty ones", len(lines)))
	case len(lines) == 2 && lines[0] == "":
		return Secret{}, badInput("the first line is empty")
	case len(lines) == 2:
		s.User = lines[0]
	}
	if err := s.check(); err != nil {
		return Secret{}, err
	}
	return s, nil
}

func (s Secret) check() error {
	switch text := s.User + " " + s.Password; {
	case len(text) > maxInput+1:
		return badInput("the input is longer than 16 KiB")
	case strings.ContainsRune(text, utf8.RuneError): // also true for invalid UTF-8
		return badInput("the input is not UTF-8 text")
	case strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, "\ufeff"):
		return badInput("the input holds a tab, a lone carriage return or another control character")
	case strings.TrimSpace(s.Password) == "":
		return badInput("the password is empty")
	}
	return nil
}

func badInput(why string) error {
	return fmt.Errorf("%s, so nothing was stored; give the user name and the password on two lines, or the password alone", why)
}
