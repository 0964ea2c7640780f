// Package cardnumbers keeps card and account numbers out of the record.
package cardnumbers

import (
	"regexp"
	"strings"
	"unicode"

	"sallyport/internal/gate/payload"
)

const (
	stars   = "****"
	removed = "(not recorded)"

	keptDigits       = 4
	minCardDigits    = 13
	minAccountDigits = 5
	minIBANLength    = 15
	minIBANDigits    = 7
	reach            = 64 // bytes; no pattern's match goes so far from a digit
)

var (
	accounts = payload.NewVocabulary(
		`account routing iban cardnum cardno creditcard debitcard ccnum sortcode socialsecurity nationalid nationalinsurance taxid taxpayer passport
			konto karte bankleitzahl steuer sozialversicherung compte sécuritésociale cuenta tarjeta segurosocial seguridadsocial cartão cartao
			codicefiscale rekening rachun hesap счет счёт карт снилс 账号 帐号 帳號 账户 帳戶 卡号 卡號 银行卡 信用卡 身份证 口座 カード マイナンバー
			계좌 카드 주민 حساب بطاقة खाता कार्ड tàikhoản`,
		"card cc pan acct acc aba bsb blz ssn sin tin ein nino carte rib conta conto carta kart karty kartu cpf clabe dni nif bsn pesel инн")
	// These make "Account balance" and "Card expiry date" fields of another kind.
	quantities = payload.NewVocabulary(
		"amount balance total price betrag montant importe importo сумма 金额 金額 금액",
		"limit date expiry expiration exp datum fecha saldo solde valor")

	inlineCode = regexp.MustCompile(`(?i)\b(cv[vc]2?|csc|pin|security code)(\W{1,4})\d{3,8}\b`)
	ibanShape  = regexp.MustCompile(`(?i)\b[a-z]{2}\d{2}(?:[ \x{a0}-]?[a-z\d]{4}){2,7}(?:[ \x{a0}-]?[a-z\d]{1,3})?\b`)
	wordsAtEnd = regexp.MustCompile(`(?i)(?:[ \x{a0}-][a-z]+)+$`)
	// Dates, and amounts with a decimal part.
	quantity = regexp.MustCompile(`\b(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d|` +
		`\d{1,3}(?:[, ]\d{3}){1,3}[.,]\d\d|\d{1,3}(?:\.\d{3}){1,3},\d\d|\d{1,3}\.\d{1,2}|0\.\d+)\b`)
	cardRun    = regexp.MustCompile(`\p{Nd}(?:[\p{Zs}\p{Pd}]{0,3}\p{Nd})*`)
	accountRun = regexp.MustCompile(`\p{Nd}(?:[\p{Zs}\p{Pd}./]{0,3}\p{Nd})*`)
)

// Cut returns a field's value as the record may keep it: card and account
// numbers cut to their last digits, and security codes removed.
func Cut(label, name, value string) string {
	if value != "" && (payload.IsSecurityCode(label) || payload.IsSecurityCode(name)) {
		return removed
	}
	run, least := cardRun, minCardDigits
	if (accounts.In(label) || accounts.In(name)) && !quantities.In(label) && !quantities.In(payload.LastSegment(name)) {
		run, least = accountRun, minAccountDigits
	}
	return nearDigits(value, func(text string) string {
		text = inlineCode.ReplaceAllString(text, "${1}${2}"+stars)
		return cutNumbers(ibanShape.ReplaceAllStringFunc(text, cutIBAN), run, least)
	})
}

// nearDigits changes only the stretches of a text that are within reach of a digit, since the patterns are slow on long prose.
func nearDigits(text string, change func(string) string) string {
	var result strings.Builder
	for {
		first := strings.IndexFunc(text, unicode.IsDigit)
		if first < 0 {
			return result.String() + text
		}
		last := first
		for at, r := range text[first:] {
			if first+at-last > 2*reach {
				break
			} else if unicode.IsDigit(r) {
				last = first + at
			}
		}
		start, end := max(0, first-reach), min(len(text), last+reach)
		result.WriteString(text[:start] + change(text[start:end]))
		text = text[end:]
	}
}

func cutIBAN(match string) string {
	after := wordsAtEnd.FindString(match)
	iban := payload.FoldName(strings.TrimSuffix(match, after))
	if len(iban) < minIBANLength || countDigits(iban) < minIBANDigits {
		return match
	}
	return stars + strings.ToUpper(iban[len(iban)-keptDigits:]) + after
}

// cutNumbers cuts each run of at least so many digits, but for dates and amounts.
func cutNumbers(value string, run *regexp.Regexp, least int) string {
	cutRun := func(match string) string {
		digits := []rune(strings.Join(strings.FieldsFunc(match, func(r rune) bool { return !unicode.IsDigit(r) }), ""))
		if len(digits) < least {
			return match
		}
		return stars + string(digits[len(digits)-keptDigits:])
	}
	var result strings.Builder
	done := 0
	for _, at := range quantity.FindAllStringIndex(value, -1) {
		if !continues(value, at[0], at[1]) {
			result.WriteString(run.ReplaceAllStringFunc(value[done:at[0]], cutRun) + value[at[0]:at[1]])
			done = at[1]
		}
	}
	return result.String() + run.ReplaceAllStringFunc(value[done:], cutRun)
}

// continues reports whether what looks like a date or an amount is a piece of a longer number, as in 12.34.56.789.
func continues(value string, start, end int) bool {
	joins := func(separator, digit int) bool {
		return digit >= 0 && digit < len(value) && isDigit(rune(value[digit])) && strings.Contains(".-", value[separator:separator+1])
	}
	return joins(start-1, start-2) || joins(end, end+1)
}

func countDigits(text string) (count int) {
	for _, r := range text {
		if isDigit(r) {
			count++
		}
	}
	return count
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
