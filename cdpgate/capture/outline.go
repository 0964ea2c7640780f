package capture

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
)

const (
	maxOutlinedPixels = 16 << 20 // a larger picture is kept as it is
	outlineWidth      = 4
)

// picture draws the outline on the image, so the page sees nothing of it.
// There is none of a page that a person has, since a question has more readers than that person.
func (c *Camera) picture(ctx context.Context, t *cdpgate.Tab, control *cdpgate.ElementRef) []byte {
	turns := c.pause.Turns()
	if c.pause.TakenOver() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cdpgate.BestEffortTimeout)
	defer cancel()
	var shot struct {
		Data []byte `json:"data"`
	}
	pending := t.Page().Begin("Page.captureScreenshot", wire.Object{"optimizeForSpeed": true})
	var box bounds
	var width float64
	if control != nil {
		box = c.boundsOf(ctx, *control)
		if top, err := t.Page().Enter(ctx); err == nil {
			_ = top.Ask(ctx, &width, "width") // Without it there is no outline.
		}
	}
	if pending.Wait(ctx, &shot) != nil || c.pause.Turns() != turns {
		return nil
	}
	if box == (bounds{}) || width == 0 {
		return shot.Data
	}
	return outline(shot.Data, box, width)
}

// bounds is a rectangle in CSS pixels.
type bounds struct{ left, top, right, bottom float64 }

// boundsOf places a control in the tab's viewport, or returns nothing if it is not drawn.
func (c *Camera) boundsOf(ctx context.Context, at cdpgate.ElementRef) bounds {
	var element cdpgate.Handle
	if at.Evaluate(ctx, wire.Object{"expression": c.gate.Names.Call("element", at.Element), "objectGroup": cdpgate.ObjectGroup}, &element) != nil {
		return bounds{}
	}
	box := around(modelOf(ctx, at.Session, element).Border)
	for s := at.Session; s.Parent() != nil && box != (bounds{}); s = s.Parent() {
		var owner struct {
			ID int64 `json:"backendNodeId"`
		}
		if s.Parent().Call(ctx, "DOM.getFrameOwner", wire.Object{"frameId": s.Info().ID}, &owner) != nil {
			return bounds{}
		}
		frame := modelOf(ctx, s.Parent(), owner)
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

func modelOf(ctx context.Context, s *cdpgate.Session, node any) boxModel {
	var result struct {
		Model boxModel `json:"model"`
	}
	_ = s.Call(ctx, "DOM.getBoxModel", node, &result) // It fails for what is not drawn.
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
