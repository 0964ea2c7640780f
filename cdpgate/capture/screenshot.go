package capture

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/jpeg"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
)

const (
	maxPictureSide = 1920 // pixels
	jpegQuality    = 60
)

// screenshot returns a JPEG of the viewport, or nil. It asks for no clip or scale, since Chromium would resize the page for those while the agent works in it.
func screenshot(ctx context.Context, t *cdpgate.Tab) []byte {
	if frames.ShowsDialog(t) {
		return nil // The page draws nothing until it is answered.
	}
	ctx, cancel := context.WithTimeout(ctx, cdpgate.BestEffortTimeout)
	defer cancel()
	var shot struct {
		Data []byte `json:"data"`
	}
	params := wire.Object{"format": "jpeg", "quality": jpegQuality, "optimizeForSpeed": true}
	if t.Page().Call(ctx, "Page.captureScreenshot", params, &shot) != nil {
		return nil
	}
	return shot.Data
}

// shrunk divides a JPEG's sides by the least whole number that makes them fit. It is nil for one too large to decode.
func shrunk(picture []byte) []byte {
	size, err := jpeg.DecodeConfig(bytes.NewReader(picture))
	if err != nil || size.Width*size.Height > maxOutlinedPixels {
		return nil
	}
	by := (max(size.Width, size.Height) + maxPictureSide - 1) / maxPictureSide
	if by <= 1 {
		return picture
	}
	decoded, err := jpeg.Decode(bytes.NewReader(picture))
	large, usual := decoded.(*image.YCbCr)
	if err != nil || !usual {
		return nil
	}
	small := image.NewRGBA(image.Rect(0, 0, size.Width/by, size.Height/by))
	for y := range small.Rect.Dy() {
		for x := range small.Rect.Dx() {
			light := 0 // Averaged, so that thin strokes of text survive.
			for i := range by * by {
				light += int(large.Y[large.YOffset(x*by+i%by, y*by+i/by)])
			}
			tint := large.YCbCrAt(x*by, y*by)
			r, g, b := color.YCbCrToRGB(uint8(min(light/(by*by), 255)), tint.Cb, tint.Cr)
			small.SetRGBA(x, y, color.RGBA{R: r, G: g, B: b, A: 255})
		}
	}
	var out bytes.Buffer
	if jpeg.Encode(&out, small, &jpeg.Options{Quality: jpegQuality}) != nil {
		return nil
	}
	return out.Bytes()
}
