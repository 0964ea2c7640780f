package payload

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// segments splits items[0].amount, user[name] and ctl00$amount alike.
func segments(name string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(name, QueryPrefix), func(r rune) bool { return strings.ContainsRune(".[]$:", r) })
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// namedSegments drops the list indexes at the end.
func namedSegments(name string) []string {
	all := segments(name)
	for len(all) > 1 && isDigits(all[len(all)-1]) {
		all = all[:len(all)-1]
	}
	return all
}

// LastSegment is "name" for user[name] and for user.name[0].
func LastSegment(name string) string {
	if all := namedSegments(name); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// FoldName drops case and punctuation.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// words splits "newPassword2" and "new_password" into new and password.
func words(name string) []string {
	spaced := make([]byte, 0, 64)
	for i, c := range []byte(name) {
		if i > 0 && 'a' <= name[i-1] && name[i-1] <= 'z' && 'A' <= c && c <= 'Z' {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, c)
	}
	return strings.FieldsFunc(strings.ToLower(string(spaced)), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M) })
}

// Vocabulary finds terms in a name or label.
type Vocabulary struct{ anywhere, whole []string }

// NewVocabulary takes terms that count anywhere, and short ones that count only as whole words.
func NewVocabulary(anywhere, whole string) Vocabulary {
	return Vocabulary{strings.Fields(anywhere), strings.Fields(whole)}
}

// In reports whether a name has one of the terms.
func (v Vocabulary) In(name string) bool {
	joined, split := FoldName(name), words(name)
	return slices.ContainsFunc(v.anywhere, func(term string) bool { return strings.Contains(joined, term) }) ||
		slices.ContainsFunc(split, func(word string) bool { return slices.Contains(v.whole, word) })
}

var (
	passwords = NewVocabulary(
		`password passwd passphrase passcode passwort kennwort motdepasse contraseña contrasena wachtwoord hasło
			пароль şifre 密码 密碼 パスワード 비밀번호 apikey privatekey secretkey accesstoken refreshtoken onetimecode`,
		"pwd pw psw secret senha haslo otp totp newpass oldpass passchk")
	securityCodes = NewVocabulary(
		`securitycode cardcode cardverification sicherheitscode prüfnummer prüfziffer cryptogramme codedesécurité códigodeseguridad
			códigodesegurança codicedisicurezza кодбезопасности пинкод 安全码 安全碼 セキュリティコード 暗証番号 보안코드`,
		"cvv cvc csc cvn pin")
)

// IsSecurityCode reports whether a name or label is that of a card's code or a PIN.
func IsSecurityCode(name string) bool { return securityCodes.In(name) }

// IsSecret reports whether a request field's name is that of a password or the like.
func IsSecret(name string) bool {
	last := strings.Join(words(LastSegment(name)), " ")
	return passwords.In(name) || securityCodes.In(name) ||
		slices.Contains([]string{"pass", "user pass", "new pass", "old pass", "login pass", "confirm pass"}, last)
}

var (
	// Other characters could make a server read the name as that of another field.
	tokenSyntax = regexp.MustCompile(`^\??[\w.$:\[\]-]+$`)
	tokenName   = regexp.MustCompile(`csrf|xsrf|antiforgery|^(authenticitytoken|requestverificationtoken|sectok|formtoken|formkey|wpedittoken|` +
		`viewstate(generator|encrypted)?|eventvalidation|cfturnstileresponse|[gh]?(re)?captcha(response|token)?)$`)
	// A payment service's "nonce" stands for a card.
	paymentNonce = NewVocabulary("pay card source wallet", "")
)

// IsToken reports whether a name is that of a CSRF token, a nonce or a captcha's
// answer. Those are neither shown nor compared, so the test is narrow.
func IsToken(name string) bool {
	if len(name) > maxName || !tokenSyntax.MatchString(name) {
		return false
	}
	last := LastSegment(name)
	split := words(last)
	isNonce := len(split) > 0 && (split[len(split)-1] == "nonce" || split[len(split)-1] == "wpnonce")
	return last == "_token" || tokenName.MatchString(FoldName(last)) || isNonce && !paymentNonce.In(name)
}
