package computeruse

import (
	"slices"
	"strings"
	"unicode"
)

const maxChord = 6

// chord is DOM keys that go down in order and up in reverse.
type chord []string

func (c chord) bits() (bits int) {
	for _, key := range c {
		bits |= modifierBits[key]
	}
	return bits
}

func (p *plan) chord(names ...string) (keys chord) {
	if len(names) == 0 || len(names) > maxChord {
		p.invalid("a combination has from 1 to %d keys", maxChord)
		return nil
	}
	for _, name := range names {
		keys = append(keys, p.key(name))
	}
	return keys
}

// split reads "ctrl+a", and also "ctrl++" and "+".
func split(combination string) []string {
	if rest, plus := strings.CutSuffix("+"+combination, "++"); plus {
		return append(strings.Split(rest, "+")[1:], "+")
	}
	return strings.Split(combination, "+")
}

// modifiers reads the keys that are held during an action of the mouse.
func (p *plan) modifiers(names []string) chord {
	if len(names) == 0 {
		return nil
	}
	held := p.chord(names...)
	if slices.ContainsFunc(held, func(key string) bool { return modifierBits[key] == 0 }) {
		p.unsupported("only Shift, Control and Alt can be held with the mouse")
	}
	return held
}

// heldIn takes modifiers from an optional field such as "ctrl+shift".
func (p *plan) heldIn(o *object, field string) chord {
	if o.has(field) {
		if text := o.text(field); text != "" {
			return p.modifiers(split(text))
		}
	}
	return nil
}

func (p *plan) strokes(keys chord) (down, up []Gesture) {
	modifiers := p.inputState.Modifiers
	for _, key := range keys {
		before := modifiers
		modifiers |= modifierBits[key]
		p.refuseShortcut(modifiers, key)
		key = keyUnder(modifiers, key)
		down = append(down, Gesture{Kind: "keydown", Key: key, Modifiers: modifiers})
		up = append(up, Gesture{Kind: "keyup", Key: key, Modifiers: before})
	}
	slices.Reverse(up)
	return down, up
}

// press presses chords in turn. One that may commit starts a step, so that a retry does not repeat those before it.
func (p *plan) press(chords ...chord) {
	var gestures []Gesture
	for _, keys := range chords {
		if len(gestures) > 0 && (slices.Contains(keys, "Enter") || slices.Contains(keys, " ")) {
			p.input(toolType, gestures...)
			gestures = nil
		}
		down, up := p.strokes(keys)
		gestures = append(append(gestures, down...), up...)
	}
	p.input(toolType, gestures...)
}

// pressSequence reads xdotool's form, in which spaces part the combinations.
func (p *plan) pressSequence(text string, repeat int) {
	combinations := strings.Fields(text)
	if len(combinations) == 0 || len(combinations)*repeat > maxRepeat {
		p.invalid("one action presses from 1 to %d keys", maxRepeat)
		return
	}
	var chords []chord
	for _, combination := range combinations {
		chords = append(chords, p.chord(split(combination)...))
	}
	p.press(slices.Repeat(chords, repeat)...)
}

func (p *plan) hold(o *object) {
	down, up := p.strokes(p.chord(split(o.text("text"))...))
	p.input(toolType, down...)
	p.wait(take[float64](o, "duration", "a number"))
	p.input(toolType, up...)
}

// halfPress is a "keydown" or a "keyup" alone. A modifier stays down for the actions that follow.
func (p *plan) halfPress(kind, name string) {
	key := p.key(name)
	if kind == "keydown" {
		p.inputState.Modifiers |= modifierBits[key]
		p.refuseShortcut(p.inputState.Modifiers, key)
	} else {
		p.inputState.Modifiers &^= modifierBits[key]
	}
	p.input(toolType, Gesture{Kind: kind, Key: keyUnder(p.inputState.Modifiers, key), Modifiers: p.inputState.Modifiers})
}

// write types text. As on a keyboard, a line break is Enter and a tab is Tab, and the gate judges them so.
func (p *plan) write(text string) {
	if len(text) > maxText {
		p.invalid("text has more than %d bytes (limit)", maxText)
	}
	if text != "" && p.inputState.Modifiers != 0 {
		p.unsupported("text cannot be typed while a modifier is down: release it first")
	}
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != "" && p.err == nil; {
		end := strings.IndexFunc(text, unicode.IsControl)
		switch {
		case end < 0:
			end = len(text)
			fallthrough
		case end > 0:
			p.input(toolType, Gesture{Kind: "text", Text: text[:end]})
		case text[0] == '\n' || text[0] == '\r':
			p.press(chord{"Enter"})
		case text[0] == '\t':
			p.press(chord{"Tab"})
		default:
			p.invalid("text has a control character other than a line break or a tab")
		}
		text = text[max(end, 1):]
	}
}
