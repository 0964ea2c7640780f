package chromium

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// services are where Chromium calls its maker, as host and start of path. Our flags and
// managed policy silence them all; another version or brand may not listen.
var services = []string{
	"accounts.google.com/ListAccounts",
	"android.clients.google.com/c2dm/",
	"android.clients.google.com/checkin",
	"clients2.google.com/service/update2/",
	"clientservices.googleapis.com/",
	"content-autofill.googleapis.com/",
	"optimizationguide-pa.googleapis.com/",
	"passwordsleakcheck-pa.googleapis.com/",
	"redirector.gvt1.com/edgedl/chrome/dict/",
	"safebrowsing.googleapis.com/",
	"translate.googleapis.com/translate_a/l",
	"update.googleapis.com/service/update2/",
	"www.google.com/async/",
}

// OwnTraffic reports whether Chromium made a request for itself, not for a
// page. It is for labelling, and must never let a request out.
//
// The network service sets the Sec-Fetch headers, and says "none" only when no
// page is the initiator; what the agent opens by address is a navigation. Plain
// http has no such headers, so it is never taken for the browser's.
func OwnTraffic(u *url.URL, h http.Header) bool {
	is := func(name, value string) bool { return slices.Equal(h.Values(name), []string{value}) }
	if u.Scheme != "https" || h.Get("Referer") != "" ||
		!is("Sec-Fetch-Site", "none") || !is("Sec-Fetch-Mode", "no-cors") || !is("Sec-Fetch-Dest", "empty") {
		return false
	}
	address := strings.TrimSuffix(u.Host, ":443") + u.Path
	return slices.ContainsFunc(services, func(service string) bool { return strings.HasPrefix(address, service) })
}
