// Package banner shows a line of Sallyport's over a page, where the agent reads it.
package banner

import (
	"context"
	_ "embed"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/page"
)

//go:embed banner.js
var source string

// Install provides Tab.Banner.
func Install(g *cdpgate.Gate) {
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: source, Start: "offerBanner"})
	g.Hooks.Banner = show
}

// show waits a moment, so that the agent finds the banner when it hears of the refusal.
func show(t *cdpgate.Tab, text string) {
	ctx, cancel := context.WithTimeout(context.Background(), cdpgate.BestEffortTimeout)
	defer cancel()
	if top, err := t.Page().Enter(ctx); err == nil {
		_ = top.Ask(ctx, nil, "banner", text) // The refusal stands without it.
	}
}
