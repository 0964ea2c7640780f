package proxy

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"net/http"
	"strconv"
	"strings"

	"sallyport/policy"
	"sallyport/proxy/internal/message"
)

const (
	reasonHeader     = "Sallyport-Reason"
	backgroundHeader = "Sallyport-Background"
	headline         = "Sallyport refused this"
	maxShownPath     = 300
	pageStyle        = `body{font:16px/1.5 system-ui,sans-serif;max-width:44em;margin:3em auto;padding:0 1em}` +
		`dt{font-weight:bold;margin-top:1em}dd{margin:0;overflow-wrap:anywhere}:root{color-scheme:light dark}`
)

var pageCSP = func() string {
	sum := sha256.Sum256([]byte(pageStyle))
	return "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
		base64.StdEncoding.EncodeToString(sum[:]) + "'"
}()

// writeRefusal answers in the origin's place: a page for a navigation, a line for anything else.
func writeRefusal(w message.Reply, req *Request, d policy.Decision) {
	if d.Reason == "" {
		d = badRequest("nothing allowed it")
	}
	if d.Reason == policy.ReasonPrefetch && !req.FromAgent { // A service worker could keep any answer, and show it when the page is opened.
		w.Break(message.Fail(message.Empty, "a prefetch is refused"), false)
		return
	}
	h := http.Header{}
	h.Set(reasonHeader, string(d.Reason))
	if req.background {
		h.Set(backgroundHeader, "1")
	}
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", pageCSP)
	h.Set("X-Content-Type-Options", "nosniff")
	kind, text, status := "text/plain", refusalLine(d), refusalStatus(d)
	switch {
	case d.Reason == policy.ReasonPersistedQuery:
		kind, text, status = "application/json", persistedQueryNotFound(req), http.StatusOK
		if origin := req.Header.Get("Origin"); origin != "" { // The client must be able to read it.
			h.Set("Access-Control-Allow-Origin", origin)
			h.Set("Access-Control-Allow-Credentials", "true")
		}
	case policy.Navigates(req.Header) && req.keepPage:
		text, status = "", http.StatusNoContent
	case policy.Navigates(req.Header):
		kind, text = "text/html", blockPage(req, d)
	}
	h.Set("Content-Type", kind+"; charset=utf-8")
	respond(w, status, h, text)
}

// respond sends an answer of the gate's own. Its errors only say that the browser has left, or asked for no body.
func respond(w message.Reply, status int, h http.Header, text string) {
	h.Set("Content-Length", strconv.Itoa(len(text)))
	if w.Head(&message.Response{Status: status, Fields: message.Fields{}.Arrange(h)}) == nil {
		_, _ = io.WriteString(w, text)
		_ = w.End(nil)
	}
}

// persistedQueryNotFound is the error on which a GraphQL client sends a query's text, for each call of a batch.
func persistedQueryNotFound(req *Request) string {
	const failure = `{"errors":[{"message":"PersistedQueryNotFound","extensions":{"code":"PERSISTED_QUERY_NOT_FOUND"}}]}`
	if req.decoded == nil || !bytes.HasPrefix(bytes.TrimSpace(req.Body), []byte("[")) {
		return failure
	}
	return "[" + strings.Repeat(failure+",", len(req.decoded.Operations)-1) + failure + "]"
}

// rawRefusal is a whole response, for bytes that were no request.
func rawRefusal(d policy.Decision) string {
	text := refusalLine(d)
	return fmt.Sprintf("HTTP/1.1 403 Forbidden\r\n%s: %s\r\nCache-Control: no-store\r\nConnection: close\r\n"+
		"Content-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\n\r\n%s", reasonHeader, d.Reason, len(text), text)
}

func refusalStatus(d policy.Decision) int {
	if d.Reason == policy.ReasonHostMismatch {
		return http.StatusMisdirectedRequest
	}
	return http.StatusForbidden
}

func refusalLine(d policy.Decision) string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s): %s %s", headline, d.Reason, d.Message, d.Fix)) + "\n"
}

// blockPage leaves out the query, which may hold a secret. Its empty icon spares the record
// a second refusal, for /favicon.ico.
func blockPage(req *Request, d policy.Decision) string {
	var b strings.Builder
	fmt.Fprintf(&b, `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>%[1]s (%[2]s)</title>
<style>%[3]s</style>
<h1>%[1]s</h1>
<p>%[4]s</p>
<dl>
`, headline, html.EscapeString(string(d.Reason)), pageStyle, html.EscapeString(d.Message))

	path := req.URL.EscapedPath()
	if len(path) > maxShownPath {
		path = path[:maxShownPath] + "…"
	}
	for _, row := range [][2]string{
		{"Request", req.Method + " " + req.URL.Scheme + "://" + req.URL.Host + path},
		{"Reason", string(d.Reason)},
		{"Rule", d.Rule},
		{"Fix", d.Fix},
		{"Flag for sallyport run", d.Flag},
	} {
		if row[1] != "" {
			fmt.Fprintf(&b, "<dt>%s</dt><dd><code>%s</code></dd>\n", row[0], html.EscapeString(row[1]))
		}
	}
	b.WriteString("</dl>\n<p>This page comes from Sallyport, the gate around this browser, and not from the site.")
	if !req.sent {
		b.WriteString(" The request was not sent.")
	}
	b.WriteString(" Only the person who runs this browser can change its policy:" +
		" if the task needs this request, tell them what this page says.</p>\n</html>\n")
	return b.String()
}
