package placeholders

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// minEncoded is the shortest base64 or hex text that is looked for. A shorter one turns up by chance.
const minEncoded = 7

// patternsOf lists the ways in which a secret may be written, each with the stand-in written alike.
func patternsOf(secret, standIn string) []*pattern {
	patterns := []*pattern{spelled(secret, standIn, escapesOf)}
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		patterns = append(patterns, spelled(secret, wide(standIn, order), func(r string) []string {
			ways := escapesOf(r)
			for i, way := range ways {
				ways[i] = wide(way, order)
			}
			return ways
		}))
	}
	if digits := hex.EncodeToString([]byte(secret)); len(digits) >= minEncoded {
		patterns = append(patterns, spelled(digits, hex.EncodeToString([]byte(standIn)), func(digit string) []string {
			return []string{digit, strings.ToUpper(digit)}
		}))
	}
	inner := []string{secret, inJSON(secret), inPlainJSON(secret), url.QueryEscape(secret), wide(secret, binary.LittleEndian)}
	slices.Sort(inner)
	for _, text := range slices.Compact(inner) {
		// With the same length modulo 3, what follows still decodes.
		padded := standIn + "--"[:(len(text)%3-len(standIn)%3+3)%3]
		for shift := range 3 {
			if core := base64Core(text, shift); len(core) >= minEncoded {
				patterns = append(patterns, spelled(core, base64Core(padded, shift), base64Ways))
			}
		}
	}
	return patterns
}

// base64Core is the characters that depend on text alone, when it starts shift bytes into a group of three.
func base64Core(text string, shift int) string {
	all := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), text...))
	return all[(shift*8+5)/6 : (shift+len(text))*8/6]
}

func base64Ways(character string) []string {
	switch character {
	case "+":
		return append(escapesOf(character), "-")
	case "/":
		return append(escapesOf(character), "_")
	}
	return []string{character}
}

func wide(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

var inPlainJSON = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace

// punctuationNames are the HTML5 entities that PHP and others write, beyond those of HTML 4.
var punctuationNames = strings.Fields(`amp AMP lt LT gt GT quot QUOT apos excl num dollar percnt lpar rpar ast plus comma period sol
	colon semi equals quest commat lbrack lsqb bsol rbrack rsqb Hat lowbar grave lbrace lcub vert verbar rbrace rcub Tab`)

// escapesOf lists one character's spellings: in one escaping, and in a second around that.
func escapesOf(character string) []string {
	ways := singleEscapes(character)
	for _, way := range ways {
		inHTML := html.EscapeString(way)
		ways = append(ways, url.QueryEscape(way), inJSON(way), inPlainJSON(way), inHTML,
			strings.ReplaceAll(inHTML, "&#34;", "&quot;"), strings.ReplaceAll(inPlainJSON(way), "/", `\/`))
	}
	slices.Sort(ways)
	return slices.Compact(ways)
}

func singleEscapes(character string) []string {
	r, _ := utf8.DecodeRuneInString(character)
	ways := []string{character, inJSON(character), url.QueryEscape(character), fmt.Sprintf("&#%d;", r), fmt.Sprintf("&#%03d;", r)}
	for _, x := range []string{"x", "X"} {
		var percent, slashed, units string
		for _, b := range []byte(character) {
			percent += fmt.Sprintf("%%%02"+x, b)
			slashed += fmt.Sprintf(`\x%02`+x, b)
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			units += fmt.Sprintf(`\u%04`+x, unit)
		}
		ways = append(ways, percent, slashed, units, strings.ReplaceAll(units, `\`, "%"))
		for _, format := range []string{`\u{%` + x + "}", `\U%08` + x, "&#x%" + x + ";", "&#x%02" + x + ";", "&#x%04" + x + ";", "&#X%" + x + ";"} {
			ways = append(ways, fmt.Sprintf(format, r))
		}
		if r <= unicode.MaxLatin1 {
			ways = append(ways, string([]byte{byte(r)}), fmt.Sprintf("%%%02"+x, r), fmt.Sprintf(`\x%02`+x, r), fmt.Sprintf(`\%03o`, r))
		}
	}
	if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return ways
	}
	ways = append(ways, `\`+character)
	for name, text := range xml.HTMLEntity {
		if text == character {
			ways = append(ways, "&"+name+";")
		}
	}
	for _, name := range punctuationNames {
		if entity := "&" + name + ";"; html.UnescapeString(entity) == character {
			ways = append(ways, entity)
		}
	}
	return ways
}
