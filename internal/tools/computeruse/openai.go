package computeruse

import "image"

const openAIWaitSeconds = 2 // the action names no time

// parseOpenAI reads a computer_call item, or one action out of it.
func parseOpenAI(p *plan, o *object) {
	kind := o.text("type")
	if kind != "computer_call" {
		p.begin()
		p.openAIAction(kind, o)
		return
	}
	o.skip("id", "call_id")
	if o.has("status") && o.text("status") == "incomplete" {
		p.invalid("the call is incomplete: ask the model again")
	}
	if o.has("pending_safety_checks") && len(o.list("pending_safety_checks")) > 0 {
		p.flagged("pending_safety_checks")
	}
	one := func(action *object) {
		p.begin()
		p.openAIAction(action.text("type"), action)
	}
	switch {
	case o.has("action") == o.has("actions"):
		p.invalid("a computer_call has either action or actions")
	case o.has("action"):
		o.child("action", one)
	default:
		for _, raw := range o.list("actions") {
			p.within("the action", raw, one)
		}
	}
}

func (p *plan) openAIAction(kind string, o *object) {
	held := func() chord {
		if !o.has("keys") {
			return nil
		}
		return p.modifiers(o.texts("keys"))
	}
	switch kind {
	case "click":
		p.openAIClick(p.pixel(o), o.text("button"), held())
	case "double_click":
		p.click(p.pixel(o), "left", 2, held())
	case "move":
		p.move(p.pixel(o), held())
	case "drag":
		var path []image.Point
		for _, raw := range o.list("path") {
			p.within("a point of path", raw, func(point *object) { path = append(path, p.pixel(point)) })
		}
		p.drag(held(), path...)
	case "scroll":
		by := image.Pt(o.integer("scroll_x", -maxScroll, maxScroll), o.integer("scroll_y", -maxScroll, maxScroll))
		p.scroll(p.pixel(o), by, held())
	case "keypress":
		p.press(p.chord(o.texts("keys")...))
	case "type":
		p.write(o.text("text"))
	case "wait":
		p.wait(openAIWaitSeconds)
	case "screenshot":
		p.look()
	default:
		p.unknown(kind)
	}
}

func (p *plan) openAIClick(at image.Point, button string, held chord) {
	switch button {
	case "left", "right":
		p.click(at, button, 1, held)
	case "wheel":
		p.click(at, "middle", 1, held)
	case "back", "forward":
		if held != nil {
			p.unsupported("the %s button takes no keys", button)
		}
		p.input(toolOpen, p.pointer("move", at, nil), Gesture{Kind: button})
	default:
		p.invalid("button must be left, right, wheel, back or forward")
	}
}
