package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// These mark a secret wherever they stand in a name.
	secretFragments = strings.Fields(`token secret password passwd passphrase passcode credential signature
		authorization cookie apikey accesskey privatekey`)
	// So do these, in the name of a parameter or a header.
	secretParameterFragments = strings.Fields(`session sessid assertion saml jwt csrf xsrf verifier hmac oauth
		authentication authcode authkey accesscode bearer`)
	// These do so only as whole words: "key", and not "keyword".
	secretWords = wordSet("key code sig auth pass pwd psw pw sid sess otp totp mfa pin nonce ticket cvv cvc")
	// These make "key" or "code" ordinary: "country_code", "sortKey".
	ordinaryQualifiers = wordSet("country zip postal post area lang language locale currency region status error sort product")

	uuid        = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	knownPrefix = regexp.MustCompile(`\b(eyJ|[sprw]k[-_](live|test|ant|proj)[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|ASIA|AIza|ya29\.)[\w-]{12}`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// nameWords splits "X-Api-Key", "api_key" and "apiKey" alike, in lower case.
func nameWords(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		last = r
	}
	return strings.Fields(spaced.String())
}

func containsAny(s string, fragments []string) bool {
	return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(s, fragment) })
}

// HasSecretWord is the narrow test, for names that Sallyport chose: its own "code" is an exit status.
func HasSecretWord(name string) bool {
	if strings.ContainsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		name = strings.Join(nameWords(name), "")
	}
	return containsAny(name, secretFragments)
}

// secretName is the wide test, for the name of a parameter or a header.
func secretName(name string) bool {
	words := nameWords(name)
	joined := strings.Join(words, "")
	if containsAny(joined, secretFragments) || containsAny(joined, secretParameterFragments) {
		return true
	}
	for i, word := range words {
		ordinary := i > 0 && ordinaryQualifiers[words[i-1]] && (word == "key" || word == "code")
		if secretWords[word] && !ordinary {
			return true
		}
	}
	return false
}

// looksSecret reports whether text holds something made by a machine to be hard to guess.
func looksSecret(text string) bool {
	const shortest = 16
	if len(text) < shortest {
		return false
	}
	if knownPrefix.MatchString(text) || uuid.MatchString(text) {
		return true
	}
	notInToken := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_+/", r) }
	for token := range strings.FieldsFuncSeq(text, notInToken) {
		if len(token) >= 20 && switchesOften(token) {
			return true
		}
	}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) }) {
		mixed := strings.ContainsFunc(run, isDigit) && strings.ContainsFunc(run, unicode.IsLetter)
		hex := strings.Trim(run, "0123456789abcdefABCDEF") == ""
		if len(run) >= 40 || mixed && (len(run) >= 24 || hex && len(run) >= shortest) {
			return true
		}
	}
	return false
}

// switchesOften tells random base64 or hex, which changes between digits, small letters and capitals at
// nearly every second character, from slugs and identifiers, which do so once a word.
func switchesOften(token string) bool {
	switches := 0
	for i := 1; i < len(token); i++ {
		a, b := rune(token[i-1]), rune(token[i])
		if isAlphanumeric(a) && isAlphanumeric(b) && (isDigit(a) != isDigit(b) || unicode.IsLower(a) && unicode.IsUpper(b)) {
			switches++
		}
	}
	return switches*4 >= len(token)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isAlphanumeric(r rune) bool {
	return isDigit(r) || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
