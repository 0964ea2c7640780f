package computeruse

import (
	"image"
)

// computerVersion is a version of Anthropic's computer tool. Each has all the actions of those before it.
type computerVersion int

const (
	computer20241022 computerVersion = iota
	computer20250124
	computer20251124
	computerToolset
)

var computerActionSince = map[string]computerVersion{
	"triple_click": computer20250124, "left_mouse_down": computer20250124, "left_mouse_up": computer20250124,
	"scroll": computer20250124, "hold_key": computer20250124, "wait": computer20250124, "zoom": computer20251124,
}

// toolUse reads a tool_use block. Only its name and input are needed.
func toolUse(o *object, read func(name string, input *object)) {
	o.fixed("type", "tool_use")
	o.skip("id", "caller")
	name := o.text("name")
	o.child("input", func(input *object) { read(name, input) })
}

func (v computerVersion) parse(p *plan, o *object) {
	p.begin()
	switch {
	case v == computerToolset:
		o.fixed("toolset_name", "computer")
		toolUse(o, func(name string, input *object) { v.act(p, name, input) })
	case o.has("input"):
		toolUse(o, func(name string, input *object) {
			if name != "computer" {
				p.invalid(`name must be "computer"`)
			}
			v.act(p, input.text("action"), input)
		})
	default:
		v.act(p, o.text("action"), o)
	}
}

func (v computerVersion) act(p *plan, action string, o *object) {
	if v < computerActionSince[action] {
		p.unknown(action)
		return
	}
	if click, is := clicks[action]; is {
		if v == computer20241022 {
			p.click(p.inputState.At, click.button, click.count, nil)
			return
		}
		// Anthropic's docs put the modifiers in text, and its reference program in key.
		field := "text"
		if v < computerToolset && o.has("key") {
			field = "key"
		}
		p.click(pairOr(o, "coordinate", p.inputState.At), click.button, click.count, p.heldIn(o, field))
		return
	}
	switch action {
	case "mouse_move":
		p.move(pair(o, "coordinate"), nil)
	case "left_mouse_down":
		p.halfClick("down", p.inputState.At)
	case "left_mouse_up":
		p.halfClick("up", p.inputState.At)
	case "left_click_drag":
		from, held := p.inputState.At, chord(nil)
		if v > computer20241022 || o.has("start_coordinate") {
			from = pair(o, "start_coordinate")
		}
		if v == computerToolset {
			held = p.heldIn(o, "text")
		}
		p.drag(held, from, pair(o, "coordinate"))
	case "scroll":
		by := p.direction(o, "scroll_direction").Mul(notch * o.integer("scroll_amount", 0, maxRepeat))
		p.scroll(pairOr(o, "coordinate", p.inputState.At), by, p.heldIn(o, "text"))
	case "key":
		repeat := 1
		if v == computerToolset {
			repeat = o.integerOr("repeat", 1, maxRepeat, 1)
		}
		p.pressSequence(o.text("text"), repeat)
	case "cursor_position":
		p.add(Step{Kind: Locate, Tool: toolRead})
	default:
		p.anthropicShared(action, o)
	}
}

// anthropicShared reads the actions that have one shape in the computer tool and the browser tool.
func (p *plan) anthropicShared(action string, o *object) {
	switch action {
	case "type":
		p.write(o.text("text"))
	case "hold_key":
		p.hold(o)
	case "wait":
		p.wait(take[float64](o, "duration", "a number"))
	case "screenshot":
		p.look()
	case "zoom":
		p.zoom(o)
	default:
		p.unknown(action)
	}
}

func pair(o *object, field string) image.Point {
	xy := o.integers(field, 2)
	return image.Pt(xy[0], xy[1])
}

func pairOr(o *object, field string, absent image.Point) image.Point {
	if !o.has(field) {
		return absent
	}
	return pair(o, field)
}
