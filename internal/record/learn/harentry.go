package learn

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"sallyport/policy"
)

// harEntry is the part of an entry that is read. Members that start with "_" are Chromium's and Playwright's.
type harEntry struct {
	ResourceType string `json:"_resourceType"`
	Request      struct {
		Method   string     `json:"method"`
		URL      string     `json:"url"`
		Headers  harHeaders `json:"headers"`
		PostData struct {
			MimeType string `json:"mimeType"`
			Text     string `json:"text"`
			Params   []struct {
				Name  string  `json:"name"`
				Value harText `json:"value"`
			} `json:"params"`
		} `json:"postData"`
	} `json:"request"`
	Response struct {
		Status  float64    `json:"status"`
		Headers harHeaders `json:"headers"`
	} `json:"response"`
}

func (e *Evidence) readEntry(entry *harEntry) {
	u, method, headers := webAddress(entry.Request.URL), strings.ToUpper(entry.Request.Method), entry.Request.Headers
	// A preflight only announces a request that has an entry of its own, and nobody asked for a prefetch.
	if u == nil || method == http.MethodOptions || method == http.MethodConnect || strings.Contains(headers["sec-purpose"], "prefetch") {
		return
	}
	seen := request{method: method, url: u, fromHAR: true}
	seen.use, seen.graphQL = entry.use(method, u)
	if sent := entry.request(method, u); !policy.Reads(method) || len(sent.Methods()) > 1 {
		if seen.operations = sent.Operations(); len(seen.operations[0].Methods) > 1 && seen.use != useBeacon {
			seen.use, seen.graphQL = useWrite, false
		}
		for i, o := range seen.operations {
			seen.operations[i].Pattern = o.HidingGuesses()
		}
	}
	if strings.HasPrefix(u.Scheme, "ws") || strings.EqualFold(headers["upgrade"], "websocket") {
		seen.use = useAsset
		e.noteAllowance("websockets", u, false)
	}
	if seen.use == usePage && strings.HasPrefix(strings.ToLower(entry.Response.Headers["content-disposition"]), "attachment") {
		e.noteAllowance("downloads", u, false)
	}
	what := statusSent
	switch {
	case entry.Response.Headers["sallyport-reason"] != "":
		seen.leftOut, what = "refused by Sallyport", statusHeld
	case entry.Response.Status <= 0:
		seen.leftOut, what = "failed or was blocked", statusHeld
	case seen.use != usePage && isTracker(u.Hostname()):
		seen.leftOut = "a known tracker"
	case seen.use == useBeacon:
		seen.leftOut = "beacons, which a page works without"
	}
	at, ok := e.count(seen)
	if !ok || seen.operations == nil || seen.use == useBeacon {
		return
	}
	e.propose(at, seen, what, "")
	if entry.dest() == "document" {
		seen.use = usePage // A form's answer opens as a page.
		e.count(seen)
	}
}

// request is the entry as the network gate would have seen it. Some exports give a form only as its fields.
func (entry *harEntry) request(method string, u *url.URL) policy.Request {
	whole, data := *u, entry.Request.PostData
	address, _, _ := strings.Cut(entry.Request.URL, "#")
	_, whole.RawQuery, _ = strings.Cut(address, "?")
	r := policy.Request{Method: method, URL: &whole, Header: http.Header{"Content-Type": {data.MimeType}}, Body: []byte(data.Text)}
	for name, value := range entry.Request.Headers {
		r.Header.Set(name, value)
	}
	if data.Text == "" && len(data.Params) > 0 {
		form := url.Values{}
		for _, param := range data.Params {
			form.Add(param.Name, string(param.Value))
		}
		r.Body = []byte(form.Encode())
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return r
}

// dest is the entry's Sec-Fetch-Dest. Exports lack that header for what came from a cache, or failed.
func (entry *harEntry) dest() string {
	if dest := entry.Request.Headers["sec-fetch-dest"]; dest != "" || entry.ResourceType == "other" {
		return dest
	}
	return entry.ResourceType
}

func (entry *harEntry) use(method string, u *url.URL) (_ use, graphQL bool) {
	headers, dest := entry.Request.Headers, entry.dest()
	if policy.Reads(method) {
		answer := entry.Response.Headers["content-type"]
		for _, prefix := range []string{"image/", "font/", "text/css", "text/javascript", "application/javascript", "application/json"} {
			if dest == "" && strings.HasPrefix(answer, prefix) {
				return useAsset, false
			}
		}
		return readUse(dest, u), false
	}
	contentType := cmp.Or(headers["content-type"], entry.Request.PostData.MimeType)
	switch {
	case isBeacon(dest, headers["sec-fetch-mode"], contentType), entry.ResourceType == "ping",
		dest != "document" && beaconPath.MatchString(u.Path):
		return useBeacon, false
	case method != http.MethodPost:
		return useWrite, false
	case isGraphQLQuery(contentType, entry.Request.PostData.Text):
		return useQuery, true
	case searchPath.MatchString(u.Path) && !strings.Contains(entry.Request.PostData.Text, "mutation"):
		return useQuery, false
	}
	return useWrite, false
}
