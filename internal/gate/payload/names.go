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

func lastSegment(name string) string {
	if all := namedSegments(name); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// squeezed drops case and punctuation.
func squeezed(name string) string {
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

// vocabulary finds terms in a name or label. Short ones count only as whole words.
type vocabulary struct{ anywhere, whole string }

func (v vocabulary) in(name string) bool {
	joined, split := squeezed(name), words(name)
	for term := range strings.FieldsSeq(v.anywhere) {
		if strings.Contains(joined, term) {
			return true
		}
	}
	for term := range strings.FieldsSeq(v.whole) {
		if slices.Contains(split, term) {
			return true
		}
	}
	return false
}

var (
	passwords = vocabulary{
		anywhere: `password passwd passphrase passcode passwort kennwort motdepasse contraseña contrasena wachtwoord hasło
			пароль şifre 密码 密碼 パスワード 비밀번호 apikey privatekey secretkey accesstoken refreshtoken onetimecode`,
		whole: "pwd pw psw secret senha haslo otp totp newpass oldpass passchk",
	}
	securityCodes = vocabulary{
		anywhere: `securitycode cardcode cardverification sicherheitscode prüfnummer prüfziffer cryptogramme codedesécurité códigodeseguridad
			códigodesegurança codicedisicurezza кодбезопасности пинкод 安全码 安全碼 セキュリティコード 暗証番号 보안코드`,
		whole: "cvv cvc csc cvn pin",
	}
)

// IsSecret reports whether a request field's name is that of a password or the like.
func IsSecret(name string) bool {
	last := strings.Join(words(lastSegment(name)), " ")
	return passwords.in(name) || securityCodes.in(name) ||
		slices.Contains([]string{"pass", "user pass", "new pass", "old pass", "login pass", "confirm pass"}, last)
}

var jsonMember = regexp.MustCompile(`"([^"\\]{1,64})"\s*:\s*"(?:[^"\\]|\\.)*"`)

// HideSecrets puts a mark in place of each password in a value that is itself JSON.
func HideSecrets(value, mark string) string {
	if !isJSON(value) {
		return value
	}
	return jsonMember.ReplaceAllStringFunc(value, func(member string) string {
		if name, _, _ := strings.Cut(member[1:], `"`); IsSecret(name) {
			return `"` + name + `":"` + mark + `"`
		}
		return member
	})
}

var (
	// Other characters could make a server read the name as that of another field.
	tokenSyntax = regexp.MustCompile(`^\??[\w.$:\[\]-]+$`)
	tokenName   = regexp.MustCompile(`csrf|xsrf|antiforgery|^(authenticitytoken|requestverificationtoken|sectok|formtoken|formkey|wpedittoken|` +
		`viewstate(generator|encrypted)?|eventvalidation|cfturnstileresponse|[gh]?(re)?captcha(response|token)?)$`)
	// A payment service's "nonce" stands for a card.
	paymentNonce = vocabulary{anywhere: "pay card source wallet"}
)

// IsToken reports whether a name is that of a CSRF token, a nonce or a captcha's
// answer. Those are neither shown nor compared, so the test is narrow.
func IsToken(name string) bool {
	if len(name) > maxName || !tokenSyntax.MatchString(name) {
		return false
	}
	last := lastSegment(name)
	split := words(last)
	isNonce := len(split) > 0 && (split[len(split)-1] == "nonce" || split[len(split)-1] == "wpnonce")
	return last == "_token" || tokenName.MatchString(squeezed(last)) || isNonce && !paymentNonce.in(name)
}
