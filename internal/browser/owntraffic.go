package browser

import (
	"net/http"
	"net/url"
	"slices"
)

// serviceHosts are where Chromium calls its maker.
var serviceHosts = []string{
	"accounts.google.com", "android.clients.google.com", "clients2.google.com", "www.google.com",
	"content-autofill.googleapis.com", "optimizationguide-pa.googleapis.com", "update.googleapis.com",
}

// OwnTraffic reports whether Chromium made a request for itself, not for a page.
func OwnTraffic(u *url.URL, h http.Header) bool {
	return u.Scheme == "https" && slices.Contains(serviceHosts, u.Hostname()) &&
		h.Get("Sec-Fetch-Site") == "none" && h.Get("Sec-Fetch-Mode") == "no-cors" && h.Get("Sec-Fetch-Dest") == "empty"
}
