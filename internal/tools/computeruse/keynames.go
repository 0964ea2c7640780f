package computeruse

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	alt     = 1
	control = 2
	shift   = 8
)

var modifierBits = map[string]int{"Alt": alt, "Control": control, "Shift": shift}

// keyNames maps xdotool's, OpenAI's and Gemini's names, in lower case and without underscores, to DOM keys.
var keyNames = func() map[string]string {
	names := map[string]string{}
	for key, aliases := range map[string]string{
		"Control": "ctrl controll controlr", "Alt": "option altl altr", "Shift": "shiftl shiftr",
		"Meta":  "cmd command win windows super superl superr metal metar",
		"Enter": "return kpenter", "Escape": "esc", "Delete": "del", "Backspace": "", "Tab": "", "Insert": "",
		"Home": "", "End": "", "PageUp": "prior", "PageDown": "next",
		"ArrowLeft": "left", "ArrowRight": "right", "ArrowUp": "up", "ArrowDown": "down",
		" ": "space", "+": "plus add kpadd", "-": "minus subtract kpsubtract", "*": "asterisk multiply kpmultiply",
		"/": "slash divide kpdivide", ".": "period decimal kpdecimal", "=": "equal equals", ",": "comma",
		";": "semicolon", ":": "colon", "'": "apostrophe", `"`: "quotedbl", "`": "grave", "~": "asciitilde",
		`\`: "backslash", "|": "bar", "[": "bracketleft", "]": "bracketright", "{": "braceleft", "}": "braceright",
		"(": "parenleft", ")": "parenright", "<": "less", ">": "greater", "!": "exclam", "?": "question", "@": "at",
		"#": "numbersign", "$": "dollar", "%": "percent", "^": "asciicircum", "&": "ampersand", "_": "underscore",
	} {
		for _, name := range append(strings.Fields(aliases), strings.ToLower(key)) {
			names[name] = key
		}
	}
	for n := range 10 {
		names[fmt.Sprint("kp", n)] = fmt.Sprint(n)
	}
	for n := 1; n <= 12; n++ {
		names[fmt.Sprint("f", n)] = fmt.Sprint("F", n)
	}
	return names
}()

// key gives the DOM's name for a vendor's.
func (p *plan) key(name string) string {
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && size > 0 && unicode.IsPrint(r) {
		return name
	}
	key, known := keyNames[strings.ReplaceAll(strings.ToLower(name), "_", "")]
	switch {
	case !known:
		// The name is not repeated: a model that confuses key with type may have put a secret here.
		p.unsupported("a key's name is none that a page knows: use one such as Enter, Tab or ctrl+a, and type text with the action for typing")
	case key == "Meta":
		p.unsupported("Super and Command belong to a desktop, and there is none: the browser runs on Linux, so use Control")
	}
	return key
}

// The keys of a US keyboard that are no letters, without and with Shift.
const (
	unshifted = "`1234567890-=[]\\;',./"
	shifted   = "~!@#$%^&*()_+{}|:\"<>?"
)

// keyUnder gives the key that a page sees under modifiers. Models write Control+A for the key without Shift.
func keyUnder(modifiers int, key string) string {
	switch {
	case utf8.RuneCountInString(key) != 1 || modifiers == 0:
		return key
	case modifiers&shift == 0:
		return strings.ToLower(key)
	case strings.Contains(unshifted, key):
		return string(shifted[strings.Index(unshifted, key)])
	}
	return strings.ToUpper(key)
}

// refuseShortcut refuses keys that a desktop or a browser's window would act on. Sent to the page they would
// do nothing, and the model would believe that they had.
func (p *plan) refuseShortcut(modifiers int, key string) {
	among := func(bits int, keys string) bool {
		return modifiers&bits == bits && slices.Contains(strings.Fields(keys), strings.ToLower(key))
	}
	switch {
	case among(control, "c v x insert"), among(shift, "insert delete"):
		p.unsupported("there is no clipboard: type the text instead")
	case among(control, "l t n w q r f g h j o p s u d tab pageup pagedown f4 + - = 0 1 2 3 4 5 6 7 8 9"),
		among(control|shift, "i delete"), among(control|alt, "delete"),
		among(alt, "tab f2 f4 d home arrowleft arrowright"), among(0, "f5 f11 f12"):
		p.unsupported("that shortcut belongs to a desktop or a browser's window, and there is only the page: " +
			"go to an address with browser_open, and search a page with browser_read")
	}
}
