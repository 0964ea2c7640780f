package computeruse

import (
	"image"
	"strconv"
)

const oneTab = "the tools work in one tab: leave out tab_id, and use navigate"

// browserRefusals says why a member of Anthropic's browser toolset is refused, and what to do.
var browserRefusals = map[string]string{
	"javascript_exec": "no tool runs the caller's script: use read_page and the actions of the mouse and keyboard",
	"file_upload":     "the tools hand no files to a page",
	"find":            "no model is here to match a description: use read_page",
	"get_page_text":   "a page is given only as its outline, which has its text: use read_page",
	"read_console":    "the tools keep no console log",
	"read_network":    "the tools keep no network log for the model",
	"scroll_to":       "use scroll; a left_click on a reference scrolls by itself",
	"new_tab":         oneTab, "list_tabs": oneTab, "switch_tab": oneTab, "close_tab": oneTab,
}

func parseBrowserToolset(p *plan, o *object) {
	p.begin()
	o.fixed("toolset_name", "browser")
	toolUse(o, p.browserAction)
}

func (p *plan) browserAction(action string, o *object) {
	if why, refused := browserRefusals[action]; refused {
		p.unsupported("%s: %s", action, why)
	}
	if o.has("tab_id") {
		p.unsupported(oneTab)
	}
	if click, is := clicks[action]; is {
		at, ref := p.target(o, "target")
		switch held := p.heldIn(o, "modifiers"); {
		case ref == "":
			p.click(at, click.button, click.count, held)
		case action == "left_click" && held == nil && p.inputState.Modifiers == 0:
			p.add(Step{Kind: ClickRef, Tool: toolClick, Ref: ref})
		default:
			p.unsupported("a reference takes only a plain left_click: give a coordinate")
		}
		return
	}
	switch action {
	case "hover":
		at, ref := p.target(o, "target")
		if ref != "" {
			p.unsupported("hover takes no reference here: give a coordinate")
		}
		p.move(at, nil)
	case "mouse_move":
		p.move(p.coordinate(o, "target"), nil)
	case "left_mouse_down":
		p.halfClick("down", p.coordinate(o, "target"))
	case "left_mouse_up":
		p.halfClick("up", p.coordinate(o, "target"))
	case "left_click_drag":
		p.drag(nil, p.coordinate(o, "from"), p.coordinate(o, "target"))
	case "scroll":
		by := p.direction(o, "scroll_direction").Mul(notch * o.integerOr("scroll_amount", 1, 10, 3))
		p.scroll(p.coordinate(o, "target"), by, nil)
	case "key":
		p.pressSequence(o.text("text"), o.integerOr("repeat", 1, maxRepeat, 1))
	case "navigate":
		if address := o.text("url"); address == "back" || address == "forward" || address == "reload" {
			p.history(address)
		} else {
			p.open(address)
		}
	case "read_page":
		if o.has("ref") || o.has("depth") || o.has("filter") && o.text("filter") != "all" {
			p.unsupported("the outline is of the whole page: leave out ref, depth and filter")
		}
		p.read()
	case "form_input":
		p.formInput(o)
	default:
		p.anthropicShared(action, o)
	}
}

func (p *plan) formInput(o *object) {
	step := Step{Kind: SetRef}
	if _, step.Ref = p.target(o, "target"); step.Ref == "" {
		p.invalid("target must be a reference")
	}
	switch value := take[any](o, "value", "a string, a number or a boolean").(type) {
	case string:
		step.Text = value
	case float64:
		step.Text = strconv.FormatFloat(value, 'f', -1, 64)
	case bool:
		step.Kind, step.Tool, step.Text = TickRef, toolClick, "unchecked"
		if value {
			step.Text = "checked"
		}
	default:
		p.invalid("value must be a string, a number or a boolean")
	}
	if len(step.Text) > maxText {
		p.invalid("value has more than %d bytes (limit)", maxText)
	}
	p.add(step)
}

// target takes a point, or else a reference.
func (p *plan) target(o *object, field string) (at image.Point, ref string) {
	o.child(field, func(target *object) {
		switch target.text("type") {
		case "coordinate":
			at = p.pixel(target)
		case "ref":
			if ref = target.text("ref"); ref == "" {
				p.invalid("ref is empty")
			}
		default:
			p.invalid(`the type of %s must be "coordinate" or "ref"`, field)
		}
	})
	return at, ref
}

func (p *plan) coordinate(o *object, field string) image.Point {
	at, ref := p.target(o, field)
	if ref != "" {
		p.invalid("%s must be a coordinate", field)
	}
	return at
}
