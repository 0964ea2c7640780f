package computeruse

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
)

// Zoom cuts a region out of a PNG screenshot, and enlarges it by the greatest whole factor that fits the screenshot.
func Zoom(screenshot []byte, region image.Rectangle) ([]byte, error) {
	whole, err := png.Decode(bytes.NewReader(screenshot))
	if err != nil {
		return nil, fmt.Errorf("reading the screenshot: %w", err)
	}
	if region.Empty() || !region.In(whole.Bounds()) {
		return nil, fmt.Errorf("the region %v is not within the screenshot %v", region, whole.Bounds())
	}
	factor := min(whole.Bounds().Dx()/region.Dx(), whole.Bounds().Dy()/region.Dy())
	part := image.NewRGBA(image.Rectangle{Max: region.Size().Mul(factor)})
	for y := range part.Rect.Dy() {
		for x := range part.Rect.Dx() {
			part.Set(x, y, whole.At(region.Min.X+x/factor, region.Min.Y+y/factor))
		}
	}
	var out bytes.Buffer
	err = png.Encode(&out, part)
	return out.Bytes(), err
}
