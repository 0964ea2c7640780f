package policy

import (
	"net/http"
	"slices"
	"strings"
)

// Navigates is true for the request that loads a page or a frame. It goes only by headers that the browser sets itself.
func Navigates(h http.Header) bool {
	return h.Get("Sec-Fetch-Mode") == "navigate" || h.Get("Sec-Fetch-Dest") == "" && Destination(h) != ""
}

// Destination is a request's Sec-Fetch-Dest, or "" if that is not known. A browser sends no Sec-Fetch headers
// over plain http to another machine, and there marks only the request for a page or a frame.
func Destination(h http.Header) string {
	dest := h.Get("Sec-Fetch-Dest")
	if dest == "" && h.Get("Sec-Fetch-Mode") == "" && h.Get("Upgrade-Insecure-Requests") == "1" {
		return "document"
	}
	return dest
}

var pageDestinations = []string{"document", "iframe", "frame", "fencedframe", "embed", "object"}

// mayShowPage is true for a navigation, and for a request whose headers only resemble one, such as an <embed>'s.
// Those get a navigation's refusals, and none of its rights.
func mayShowPage(h http.Header) bool {
	return slices.Contains(pageDestinations, strings.ToLower(Destination(h))) || strings.EqualFold(h.Get("Sec-Fetch-Mode"), "navigate")
}

func isSubresource(h http.Header) bool { return h.Get("Sec-Fetch-Dest") != "" && !mayShowPage(h) }

// isPrefetch goes by the one header that no script can set. A script's own prefetch is an ordinary request, whose answer the page keeps.
func isPrefetch(h http.Header) bool {
	purpose := strings.ToLower(strings.Join(h.Values("Sec-Purpose"), ","))
	return strings.Contains(purpose, "prefetch") || strings.Contains(purpose, "prerender")
}
