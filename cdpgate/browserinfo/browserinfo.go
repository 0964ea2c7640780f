// Package browserinfo is what a client is told of a browser before it connects.
package browserinfo

import (
	"context"

	"sallyport/cdpgate"
)

// Version describes the browser.
type Version struct {
	Product         string `json:"product"`
	ProtocolVersion string `json:"protocolVersion"`
	Revision        string `json:"revision"`
	UserAgent       string `json:"userAgent"`
	JSVersion       string `json:"jsVersion"`
}

// Target is a page, frame or worker that clients may see.
type Target struct{ ID, Type, Title, URL string }

// Targets lists what clients may attach to.
func Targets(ctx context.Context, g *cdpgate.Gate) ([]Target, error) {
	var all struct {
		Infos []cdpgate.TargetInfo `json:"targetInfos"`
	}
	if err := g.Root.Call(ctx, "Target.getTargets", nil, &all); err != nil {
		return nil, err
	}
	var visible []Target
	for _, info := range all.Infos {
		if !g.Hides(info) {
			visible = append(visible, Target{info.ID, info.Type, info.Title, info.URL})
		}
	}
	return visible, nil
}
