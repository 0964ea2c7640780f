package outline

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

type rect struct{ left, top, right, bottom float64 }

func rectOf(bounds []float64) rect {
	x, y := at(bounds, 0), at(bounds, 1)
	return rect{x, y, x + at(bounds, 2), y + at(bounds, 3)}
}

func (r rect) width() float64  { return r.right - r.left }
func (r rect) height() float64 { return r.bottom - r.top }

// shows uses the size below which the scan for injected text calls a box off screen.
func (r rect) shows() bool { return r.width() > 1 && r.height() > 1 }

func (r rect) within(o rect) rect {
	return rect{max(r.left, o.left), max(r.top, o.top), min(r.right, o.right), min(r.bottom, o.bottom)}
}

var numberPattern = regexp.MustCompile(`-?[\d.]+(e[-+]?\d+)?%?`)

// numbers returns those in a computed style, with a percentage as its share of whole.
func numbers(style string, whole float64) []float64 {
	var list []float64
	for _, text := range numberPattern.FindAllString(style, 8) {
		digits, percent := strings.CutSuffix(text, "%")
		value, _ := strconv.ParseFloat(digits, 64)
		if percent {
			value *= whole / 100
		}
		list = append(list, value)
	}
	return list
}

// clippedAway reports whether clip or clip-path leaves nothing of a node.
func (n *node) clippedAway() bool {
	if style := n.style(clip); strings.HasPrefix(style, "rect") && (n.style(position) == "absolute" || n.style(position) == "fixed") {
		if edge := numbers(style, 0); len(edge) == 4 && !(rect{edge[3], edge[0], edge[1], edge[2]}).shows() {
			return true
		}
	}
	shape, arguments, _ := strings.Cut(n.style(clipPath), "(")
	arguments, _, _ = strings.Cut(arguments, "round")
	across, down := numbers(arguments, n.box.width()), numbers(arguments, n.box.height())
	if len(across) == 0 || strings.Contains(arguments, "calc") {
		return false
	}
	switch shape {
	case "inset":
		side := [][4]int{{0, 0, 0, 0}, {0, 1, 0, 1}, {0, 1, 2, 1}, {0, 1, 2, 3}}[min(len(across), 4)-1]
		return !rect{across[side[3]], down[side[0]], n.box.width() - across[side[1]], n.box.height() - down[side[2]]}.shows()
	case "circle", "ellipse":
		return !strings.HasPrefix(arguments, "at") && across[0] <= 1
	case "polygon":
		hull := rect{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
		for i := 0; i+1 < len(across); i += 2 {
			hull = rect{min(hull.left, across[i]), min(hull.top, down[i+1]), max(hull.right, across[i]), max(hull.bottom, down[i+1])}
		}
		return strings.Count(arguments, ",") < 4 && !hull.shows()
	}
	return false
}

// A colour that is not known is an image's, or in a space other than sRGB.
type colour struct {
	red, green, blue, alpha float64
	known                   bool
	written                 string // tells apart those that are not known
}

var white = colour{red: 255, green: 255, blue: 255, alpha: 1, known: true}

func parseColour(style string) colour {
	c := colour{alpha: 1, written: style}
	parts := numbers(style, 1)
	if len(parts) == 4 && (strings.HasPrefix(style, "rgba") || strings.Contains(style, "/")) {
		c.alpha = parts[3]
	}
	if strings.HasPrefix(style, "rgb") && len(parts) >= 3 {
		c.red, c.green, c.blue, c.known = parts[0], parts[1], parts[2], true
	}
	return c
}

func (c colour) over(below colour) colour {
	switch c.alpha {
	case 0:
		return below
	case 1:
		return c
	}
	mix := func(a, b float64) float64 { return a*c.alpha + b*(1-c.alpha) }
	return colour{red: mix(c.red, below.red), green: mix(c.green, below.green), blue: mix(c.blue, below.blue), alpha: 1, known: c.known && below.known}
}

// blendsInto reports whether text of this colour cannot be told from its backdrop.
func (c colour) blendsInto(backdrop colour) bool {
	const leastDifference = 16 // of 255
	seen := c.over(backdrop)
	if !seen.known || !backdrop.known {
		return c.alpha < leastOpacity || c.written == backdrop.written
	}
	return max(math.Abs(seen.red-backdrop.red), math.Abs(seen.green-backdrop.green), math.Abs(seen.blue-backdrop.blue)) < leastDifference
}
