package cdpgate

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"

	"sallyport/cdpgate/wire"
)

const (
	maxOutlinedPixels = 16 << 20 // a larger picture is kept as it is
	outlineWidth      = 4
)

func (t *tab) Picture(ctx context.Context) []byte { return t.picture(ctx, nil) }

// picture draws the outline on the image, so the page sees nothing of it.
// There is none of a page that a person has, since a question has more readers than that person.
func (t *tab) picture(ctx context.Context, control *spot) []byte {
	brake := t.gate.config.Pause
	turns := brake.turnsSoFar()
	if t.gate.takenOver() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	var shot struct {
		Data []byte `json:"data"`
	}
	pending := t.gate.link.Begin(t.page.own.id, "Page.captureScreenshot", wire.Object{"optimizeForSpeed": true})
	var box bounds
	var width struct {
		Value float64 `json:"value"`
	}
	if control != nil {
		box = t.gate.boundsOf(ctx, *control)
		if top, err := t.gate.enter(ctx, t.page.own, t.page.id); err == nil {
			_ = t.gate.evaluate(ctx, top, wire.Object{"expression": t.gate.names.Call("width")}, &width)
		}
	}
	if pending.Wait(ctx, &shot) != nil || brake.turnsSoFar() != turns {
		return nil
	}
	if box == (bounds{}) || width.Value == 0 {
		return shot.Data
	}
	return outline(shot.Data, box, width.Value)
}

// bounds is a rectangle in CSS pixels.
type bounds struct{ left, top, right, bottom float64 }

// boundsOf places a control in the tab's viewport, or returns nothing if it is not drawn.
func (g *Gate) boundsOf(ctx context.Context, at spot) bounds {
	var element handleOf
	if g.evaluate(ctx, at, wire.Object{"expression": g.names.Call("element", at.element), "objectGroup": objectGroup}, &element) != nil {
		return bounds{}
	}
	box := around(g.boxModel(ctx, at.own, element).Border)
	for s := at.own; s.parent != nil && box != (bounds{}); s = s.parent {
		var owner struct {
			ID int64 `json:"backendNodeId"`
		}
		if g.link.Call(ctx, s.parent.id, "DOM.getFrameOwner", wire.Object{"frameId": s.target.id}, &owner) != nil {
			return bounds{}
		}
		frame := g.boxModel(ctx, s.parent, owner)
		border, content := around(frame.Border), around(frame.Content)
		scaleX, scaleY := (border.right-border.left)/max(frame.Width, 1), (border.bottom-border.top)/max(frame.Height, 1)
		box = bounds{content.left + box.left*scaleX, content.top + box.top*scaleY, content.left + box.right*scaleX, content.top + box.bottom*scaleY}
	}
	return box
}

// boxModel has its quads as they are drawn, and its size before any transform.
type boxModel struct {
	Border  [8]float64 `json:"border"`
	Content [8]float64 `json:"content"`
	Width   float64    `json:"width"`
	Height  float64    `json:"height"`
}

func (g *Gate) boxModel(ctx context.Context, s *session, node any) boxModel {
	var result struct {
		Model boxModel `json:"model"`
	}
	_ = g.link.Call(ctx, s.id, "DOM.getBoxModel", node, &result) // It fails for what is not drawn.
	return result.Model
}

func around(q [8]float64) bounds {
	return bounds{min(q[0], q[2], q[4], q[6]), min(q[1], q[3], q[5], q[7]), max(q[0], q[2], q[4], q[6]), max(q[1], q[3], q[5], q[7])}
}

func outline(picture []byte, box bounds, viewportWidth float64) []byte {
	size, err := png.DecodeConfig(bytes.NewReader(picture))
	if err != nil || size.Width*size.Height > maxOutlinedPixels {
		return picture
	}
	decoded, err := png.Decode(bytes.NewReader(picture))
	canvas, drawable := decoded.(draw.Image)
	if err != nil || !drawable {
		return picture
	}
	pixel := func(css float64) int { return int(math.Round(css * float64(size.Width) / viewportWidth)) }
	inner := image.Rect(pixel(box.left), pixel(box.top), pixel(box.right), pixel(box.bottom))
	outer := inner.Inset(-outlineWidth)
	for _, side := range []image.Rectangle{
		image.Rect(outer.Min.X, outer.Min.Y, outer.Max.X, inner.Min.Y), image.Rect(outer.Min.X, inner.Max.Y, outer.Max.X, outer.Max.Y),
		image.Rect(outer.Min.X, outer.Min.Y, inner.Min.X, outer.Max.Y), image.Rect(inner.Max.X, outer.Min.Y, outer.Max.X, outer.Max.Y),
	} {
		draw.Draw(canvas, side, image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
	}
	var out bytes.Buffer
	if (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, canvas) != nil {
		return picture
	}
	return out.Bytes()
}
