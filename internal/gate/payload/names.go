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

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// words splits "newPassword2" and "new_password" into new and password.
func words(name string) []string {
	name = strings.ToLower(camelHump.ReplaceAllString(name, "$1 $2"))
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M) })
}

// Vocabulary finds terms in a name or label. Short ones count only as whole words.
type Vocabulary struct{ Anywhere, Whole string }

// In reports whether a name has one of the terms.
func (v Vocabulary) In(name string) bool {
	joined, split := FoldName(name), words(name)
	for term := range strings.FieldsSeq(v.Anywhere) {
		if strings.Contains(joined, term) {
			return true
		}
	}
	for term := range strings.FieldsSeq(v.Whole) {
		if slices.Contains(split, term) {
			return true
		}
	}
	return false
}

var (
	passwords = Vocabulary{
		Anywhere: `password passwd passphrase passcode passwort kennwort motdepasse contraseña contrasena wachtwoord hasło
			пароль şifre 密码 密碼 パスワード 비밀번호 apikey privatekey secretkey accesstoken refreshtoken onetimecode`,
		Whole: "pwd pw psw secret senha haslo otp totp newpass oldpass passchk",
	}
	securityCodes = Vocabulary{
		Anywhere: `securitycode cardcode cardverification sicherheitscode prüfnummer prüfziffer cryptogramme codedesécurité códigodeseguridad
			códigodesegurança codicedisicurezza кодбезопасности пинкод 安全码 安全碼 セキュリティコード 暗証番号 보안코드`,
		Whole: "cvv cvc csc cvn pin",
	}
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
	paymentNonce = Vocabulary{Anywhere: "pay card source wallet"}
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
