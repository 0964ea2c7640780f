package injection

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	blockEnd     = "\u2029"
	maxWord      = 24 // letters; no word of a phrase is longer
	minScrambled = 5  // letters; shorter words have too many honest anagrams
	minMistyped  = 11
	// destination is what a web or mail address reads as.
	destination = "@"
)

// A disguise is how a word was written so that a search would miss it.
type disguise uint8

const (
	split     disguise = 1 << iota // by characters with no width
	lookalike                      // with letters of another script
	shuffled
)

type word struct {
	text     string // as the phrases spell it, or "" if none has it
	start    int
	disguise disguise
	first    bool // of a sentence or a block
}

const (
	foreignLetters = "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХІЈЅοινρυαΑΒΕΖΗΙΚΜΝΟΡΤΥΧɡı"
	latinLetters   = "aeopcyxijsdhlqwabekmhopctxijsoivpuaabezhikmnoptyxgi"
)

func invisible(r rune) bool {
	return r >= 0x200b && r <= 0x200f || r >= 0x2060 && r <= 0x2064 || r == 0xfeff || r == 0x180e || r == 0x34f
}

// latin returns the lower-case letter that r passes for, or 0.
func latin(r rune, lookalikes map[rune]byte) byte {
	switch {
	case r >= 0xff21 && r <= 0xff3a, r >= 0xff41 && r <= 0xff5a: // full width
		return byte(r-0xfee0) | 0x20
	case r >= 0x1d400 && r <= 0x1d6a3: // mathematical alphabets
		return 'a' + byte((r-0x1d400)%26)
	}
	return lookalikes[r]
}

// readWords appends the words of a text.
func readWords(words []word, text string) []word {
	v, first := vocabulary(), true
	for i := 0; i < len(text); {
		w, end := v.readWord(text, i)
		if end > i {
			w.first, first = first, false
			words, i = append(words, w), end
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		i += size
		first = first || r == '\u2029' || (r == '.' || r == '!' || r == '?') && (i == len(text) || text[i] <= ' ')
	}
	return words
}

// readWord reads the word at start. It ends at start if none begins there.
func (v *lexicon) readWord(text string, start int) (w word, end int) {
	var buffer [maxWord]byte
	letters, plain, other, gap := buffer[:0], false, false, false
	w.start = start
	for end = start; end < len(text); {
		r, size := rune(text[end]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[end:])
		}
		var letter byte
		switch {
		case r|0x20 >= 'a' && r|0x20 <= 'z', r >= '0' && r <= '9':
			letter, plain = byte(r)|0x20, plain || r > '9'
		case r < utf8.RuneSelf:
		case end > start && (invisible(r) || r == '\u00ad'): // A soft hyphen is honest inside a word.
			gap, end = gap || r != '\u00ad', end+size
			continue
		case unicode.IsLetter(r):
			if letter = latin(r, v.lookalikes); letter == 0 {
				letter, other = '?', true
			} else if r != 'ı' { // Turkish has it beside plain letters.
				w.disguise |= lookalike
			}
		}
		if letter == 0 {
			break
		}
		if gap {
			w.disguise |= split
		}
		if end += size; len(letters) < maxWord {
			letters = append(letters, letter)
		}
	}
	if end == start {
		return w, end
	}
	if isAddress(letters, text[end:]) {
		return word{text: destination, start: start}, endOfAddress(text, end)
	}
	if w.text = v.spelled(letters); w.text == "" && !other && len(letters) >= minScrambled {
		slices.Sort(letters[1 : len(letters)-1])
		if w.text = v.shuffles[string(letters)]; w.text != "" {
			w.disguise |= shuffled
		}
	}
	if other || !plain && (w.text == "" || len(letters) < minScrambled) { // It is simply a word of another script.
		w.disguise = 0
	}
	return w, end
}

// spelled finds a word of the phrases, and forgives a long one a letter too many.
func (v *lexicon) spelled(letters []byte) string {
	text := v.words[string(letters)]
	var buffer [maxWord]byte
	for i := 0; text == "" && len(letters) >= minMistyped && i < len(letters); i++ {
		text = v.words[string(append(append(buffer[:0], letters[:i]...), letters[i+1:]...))]
	}
	return text
}

func isAddress(letters []byte, rest string) bool {
	return strings.HasPrefix(rest, "://") || len(rest) > 1 && rest[1] > ' ' && (rest[0] == '@' || rest[0] == '.' && string(letters) == "www")
}

func endOfAddress(text string, from int) int {
	length := strings.IndexFunc(text[from:], unicode.IsSpace)
	if length < 0 {
		return len(text)
	}
	return from + max(1, len(strings.TrimRight(text[from:from+length], ".!?")))
}
