package liveinput

import (
	"unicode"
	"unicode/utf8"
)

// namedKeys gives each key that is no character its Windows code, by which Chromium edits. Others are ignored.
var namedKeys = map[string]int{
	"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46,
}

// IsNamedKey is true for a key that edits or moves, and is no character.
func IsNamedKey(key string) bool { return namedKeys[key] != 0 }

// KeyEvent makes the parameters of Input.dispatchKeyEvent for a key's going down, and returns the character that it types, if any.
func (in Input) KeyEvent() (event map[string]any, text string, known bool) {
	const alt, ctrl, meta = 1, 2, 4
	modifiers := in.Modifiers
	if modifiers&meta != 0 { // The browser runs on Linux, whatever the person does.
		modifiers = modifiers&^meta | ctrl
	}
	event = map[string]any{"type": "rawKeyDown", "key": in.Key, "modifiers": modifiers}
	if number, named := namedKeys[in.Key]; named {
		if event["code"], event["windowsVirtualKeyCode"] = in.Key, number; in.Key == "Enter" {
			event["type"], event["text"] = "keyDown", "\r"
		}
		return event, "", true
	}
	r, size := utf8.DecodeRuneInString(in.Key)
	if size != len(in.Key) || unicode.IsControl(r) {
		return nil, "", false
	}
	switch upper := unicode.ToUpper(r); {
	case upper >= 'A' && upper <= 'Z':
		event["code"], event["windowsVirtualKeyCode"] = "Key"+string(upper), upper
	case r >= '0' && r <= '9':
		event["code"], event["windowsVirtualKeyCode"] = "Digit"+in.Key, r
	case r == ' ':
		event["code"], event["windowsVirtualKeyCode"] = "Space", r
	}
	if held := modifiers & (ctrl | alt); held == ctrl {
		return event, "", true
	}
	// AltGr and Option come as modifiers of the character that they make.
	event["type"], event["text"], event["modifiers"] = "keyDown", in.Key, modifiers&^(ctrl|alt)
	return event, in.Key, true
}
