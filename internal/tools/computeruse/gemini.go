package computeruse

import "image"

const grid = 1000 // Gemini's coordinates are thousandths of the viewport

// parseGemini reads a function call of generateContent (args) or of the Interactions API (arguments).
func parseGemini(p *plan, o *object) {
	p.begin()
	o.fixed("type", "function_call")
	o.skip("id")
	name := o.text("name")
	read := func(args *object) {
		if args.has("safety_decision") {
			p.flagged("safety_decision")
		}
		args.skip("intent")
		p.geminiAction(name, args)
	}
	switch {
	case o.has("args"):
		o.child("args", read)
	case o.has("arguments"):
		o.child("arguments", read)
	default:
		read(&object{plan: p})
	}
}

// onGrid takes a point from the fields x and y, whose names have a prefix.
func (p *plan) onGrid(o *object, prefix string) image.Point {
	return p.scaled(image.Pt(o.integer(prefix+"x", 0, grid-1), o.integer(prefix+"y", 0, grid-1)))
}

func (p *plan) scaled(at image.Point) image.Point {
	return image.Pt(at.X*p.viewport.X/grid, at.Y*p.viewport.Y/grid)
}

func (p *plan) geminiAction(name string, o *object) {
	switch name {
	case "click", "click_at":
		p.click(p.onGrid(o, ""), "left", 1, nil)
	case "double_click", "triple_click", "middle_click", "right_click":
		p.click(p.onGrid(o, ""), clicks[name].button, clicks[name].count, nil)
	case "move", "hover_at":
		p.move(p.onGrid(o, ""), nil)
	case "mouse_down":
		p.halfClick("down", p.onGrid(o, ""))
	case "mouse_up":
		p.halfClick("up", p.onGrid(o, ""))
	case "drag_and_drop":
		if o.has("start_x") {
			p.drag(nil, p.onGrid(o, "start_"), p.onGrid(o, "end_"))
		} else {
			p.drag(nil, p.onGrid(o, ""), p.onGrid(o, "destination_"))
		}
	case "scroll":
		p.scroll(p.onGrid(o, ""), p.direction(o, "direction").Mul(o.integerOr("magnitude_in_pixels", 0, 999, 300)), nil)
	case "scroll_at":
		by := p.direction(o, "direction").Mul(o.integerOr("magnitude", 0, maxScroll, 800))
		p.scroll(p.onGrid(o, ""), p.scaled(by), nil)
	case "scroll_document":
		p.scrollDocument(p.direction(o, "direction"))
	case "type":
		p.writeAndEnter(o, false)
	case "type_text_at":
		p.click(p.onGrid(o, ""), "left", 1, nil)
		if o.flagOr("clear_before_typing", true) {
			p.press(chord{"Control", "a"}, chord{"Delete"})
		}
		p.writeAndEnter(o, true)
	case "press_key":
		p.press(p.chord(split(o.text("key"))...))
	case "key_combination":
		p.press(p.chord(split(o.text("keys"))...))
	case "hotkey":
		p.press(p.chord(o.texts("keys")...))
	case "key_down":
		p.halfPress("keydown", o.text("key"))
	case "key_up":
		p.halfPress("keyup", o.text("key"))
	case "navigate":
		p.open(o.text("url"))
	case "go_back":
		p.history("back")
	case "go_forward":
		p.history("forward")
	case "wait":
		p.wait(float64(o.integerOr("seconds", 0, int(maxWait.Seconds()), 1)))
	case "wait_5_seconds":
		p.wait(5)
	case "take_screenshot":
		p.look()
	case "open_web_browser": // It starts with the first call.
		p.read()
	case "search":
		p.unsupported("the browser has no search engine: navigate to a site that the policy allows")
	case "open_app", "list_apps", "long_press":
		p.unsupported("%s is for a phone: give the model the browser environment", name)
	default:
		p.unknown(name)
	}
}

func (p *plan) writeAndEnter(o *object, byDefault bool) {
	p.write(o.text("text"))
	if o.flagOr("press_enter", byDefault) {
		p.press(chord{"Enter"})
	}
}

// scrollDocument presses the keys that Google's reference program does. Sideways, that one runs a script.
func (p *plan) scrollDocument(way image.Point) {
	switch {
	case way.Y > 0:
		p.press(chord{"PageDown"})
	case way.Y < 0:
		p.press(chord{"PageUp"})
	default:
		p.unsupported("no key scrolls a whole document sideways: use scroll_at")
	}
}
