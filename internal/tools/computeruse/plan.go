package computeruse

import (
	"fmt"
	"image"
	"regexp"
	"strings"
	"time"

	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	toolOpen  = "browser_open"
	toolRead  = "browser_read"
	toolClick = "browser_click"
	toolType  = "browser_type"
	toolLook  = "browser_look"
)

// plan collects the steps of one call.
type plan struct {
	viewport   image.Point
	inputState InputState
	steps      []Step
	err        error // the first

	action, gestures int
	waited           time.Duration
}

func (p *plan) invalid(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *plan) unsupported(format string, args ...any) {
	if p.err == nil {
		p.err = Unsupported(fmt.Sprintf(format, args...))
	}
}

func (p *plan) unknown(action string) {
	p.unsupported("this dialect has no action %s: check the action's name and the dialect's version", quote(action))
}

// flagged refuses an action that its vendor wants a person to confirm.
func (p *plan) flagged(field string) {
	p.unsupported("the action carries %s, which Sallyport never acknowledges: ask your user about it", field)
}

// begin starts the next action of the batch.
func (p *plan) begin() {
	if p.err != nil {
		return
	}
	if p.action++; p.action > maxActions {
		p.invalid("a batch has at most %d actions (limit)", maxActions)
	}
}

func (p *plan) add(step Step) {
	if p.gestures += len(step.Gestures); p.gestures > maxGestures || len(p.steps) == maxSteps {
		p.invalid("one call makes at most %d steps and %d input events (limit): split it", maxSteps, maxGestures)
	}
	if p.err == nil {
		step.Action, step.After = p.action, p.inputState
		p.steps = append(p.steps, step)
	}
}

func (p *plan) input(tool string, gestures ...Gesture) {
	p.add(Step{Kind: Input, Tool: tool, Gestures: gestures})
}

func (p *plan) read() { p.add(Step{Kind: Read, Tool: toolRead}) }

func (p *plan) look() { p.add(Step{Kind: Look, Tool: toolLook}) }

func (p *plan) zoom(o *object) {
	n := o.integers("region", 4)
	region := image.Rectangle{Min: image.Pt(n[0], n[1]), Max: image.Pt(n[2], n[3])}
	if region.Empty() || !region.In(image.Rectangle{Max: p.viewport}) {
		p.invalid("region must be [left, top, right, bottom] within the viewport of %d by %d", p.viewport.X, p.viewport.Y)
	}
	p.add(Step{Kind: Look, Tool: toolLook, Region: region})
}

func (p *plan) wait(seconds float64) {
	if seconds < 0 || seconds > (maxWait-p.waited).Seconds() {
		p.invalid("one call waits from 0 to %.0f seconds in all (limit)", maxWait.Seconds())
		return
	}
	duration := time.Duration(seconds * float64(time.Second))
	p.waited += duration
	p.add(Step{Kind: Wait, Tool: toolRead, Duration: duration})
}

// history goes "back" or "forward", or does a "reload".
func (p *plan) history(way string) { p.input(toolOpen, Gesture{Kind: way}) }

// scheme matches "data:" and "https:", and not the host in "localhost:8080".
var scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:(\D|$)`)

func (p *plan) open(address string) {
	if address = strings.TrimSpace(address); !scheme.MatchString(address) {
		address = "https://" + address
		if u, err := weburl.Parse(address); err == nil && policy.OnLoopback(u.Hostname()) { // as the address bar does
			address = "http" + strings.TrimPrefix(address, "https")
		}
	}
	switch parsed, err := weburl.Parse(address); {
	case len(address) > maxText:
		p.invalid("url has more than %d bytes (limit)", maxText)
	case err == nil && parsed.Scheme != "https" && parsed.Scheme != "http":
		p.unsupported("only http and https addresses are opened")
	case err != nil:
		p.invalid("url is no web address")
	}
	p.add(Step{Kind: Open, Tool: toolOpen, Text: address})
}
