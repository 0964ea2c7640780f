package policy

import "net/http"

// Destination is a request's Sec-Fetch-Dest, or "" if that is not known. A browser sends no Sec-Fetch headers
// over plain http to another machine, and there marks only the request for a page or a frame.
func Destination(h http.Header) string {
	dest := h.Get("Sec-Fetch-Dest")
	if dest == "" && h.Get("Sec-Fetch-Mode") == "" && h.Get("Upgrade-Insecure-Requests") == "1" {
		return "document"
	}
	return dest
}

// Navigates is true for the request that loads a page or a frame.
func Navigates(h http.Header) bool {
	return h.Get("Sec-Fetch-Mode") == "navigate" || h.Get("Sec-Fetch-Dest") == "" && Destination(h) != ""
}
