package computeruse

import "image"

const (
	maxCoordinate = 1 << 20
	notch         = 120 // pixels for one click of the wheel
)

// clicks holds the names that Anthropic's tools and Gemini share.
var clicks = map[string]struct {
	button string
	count  int
}{
	"left_click": {"left", 1}, "right_click": {"right", 1}, "middle_click": {"middle", 1},
	"double_click": {"left", 2}, "triple_click": {"left", 3},
}

// pixel takes a point from the fields x and y.
func (p *plan) pixel(o *object) image.Point {
	return image.Pt(o.integer("x", 0, maxCoordinate), o.integer("y", 0, maxCoordinate))
}

// pointer makes an event of the mouse at a point, which is where the pointer then stays.
func (p *plan) pointer(kind string, at image.Point, held chord) Gesture {
	if !at.In(image.Rectangle{Max: p.viewport}) {
		p.invalid("the point %d, %d is outside the viewport of %d by %d", at.X, at.Y, p.viewport.X, p.viewport.Y)
	}
	p.inputState.At = at
	g := Gesture{Kind: kind, X: float64(at.X), Y: float64(at.Y), Modifiers: p.inputState.Modifiers | held.bits()}
	if kind == "move" && p.inputState.Pressing {
		g.Button = "left"
	}
	return g
}

func (p *plan) button(kind, button string, count int, held chord) Gesture {
	g := p.pointer(kind, p.inputState.At, held)
	g.Button, g.Clicks = button, count
	if button == "left" {
		p.inputState.Pressing = kind == "down"
	}
	return g
}

// holding adds gestures as one step, with the modifiers going down before them and up after them.
func (p *plan) holding(held chord, gestures ...Gesture) {
	down, up := p.strokes(held)
	p.input(toolClick, append(append(down, gestures...), up...)...)
}

func (p *plan) move(to image.Point, held chord) { p.holding(held, p.pointer("move", to, held)) }

func (p *plan) click(at image.Point, button string, count int, held chord) {
	gestures := []Gesture{p.pointer("move", at, held)}
	for n := 1; n <= count; n++ {
		gestures = append(gestures, p.button("down", button, n, held), p.button("up", button, n, held))
	}
	p.holding(held, gestures...)
}

// halfClick puts the left button "down", or lets it "up".
func (p *plan) halfClick(kind string, at image.Point) {
	p.holding(nil, p.pointer("move", at, nil), p.button(kind, "left", 1, nil))
}

func (p *plan) drag(held chord, path ...image.Point) {
	if len(path) < 2 || len(path) > maxPath {
		p.invalid("a drag has from 2 to %d points", maxPath)
		return
	}
	gestures := []Gesture{p.pointer("move", path[0], held), p.button("down", "left", 1, held)}
	for _, at := range path[1:] {
		gestures = append(gestures, p.pointer("move", at, held))
	}
	p.holding(held, append(gestures, p.button("up", "left", 1, held))...)
}

func (p *plan) scroll(at, by image.Point, held chord) {
	move, wheel := p.pointer("move", at, held), p.pointer("wheel", at, held)
	if wheel.Modifiers&control != 0 {
		p.unsupported("Control with the wheel zooms a browser's window, and there is none: scroll without it")
	}
	wheel.DeltaX, wheel.DeltaY = float64(by.X), float64(by.Y)
	p.holding(held, move, wheel)
}

// direction takes a field that names one, as a vector of length 1.
func (p *plan) direction(o *object, field string) image.Point {
	way, known := map[string]image.Point{"up": {Y: -1}, "down": {Y: 1}, "left": {X: -1}, "right": {X: 1}}[o.text(field)]
	if !known {
		p.invalid("%s must be up, down, left or right", field)
	}
	return way
}
