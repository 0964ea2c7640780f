package cdpgate

import (
	"context"
	"slices"
)

// HoldsSession reports whether the browser's profile has an HttpOnly cookie, as a login usually is. In doubt, it has.
func (g *Gate) HoldsSession(ctx context.Context) bool {
	type cookie struct {
		HTTPOnly bool `json:"httpOnly"`
	}
	var all struct {
		Cookies []cookie `json:"cookies"`
	}
	err := g.link.Call(ctx, "", "Storage.getCookies", nil, &all)
	return err != nil || slices.Contains(all.Cookies, cookie{HTTPOnly: true})
}
