// Package refusalpage words the network gate's refusals for the browser.
package refusalpage

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"strings"

	"sallyport/policy"
	"sallyport/proxy/hook"
)

const (
	headline     = "Sallyport refused this"
	maxShownPath = 300
	pageStyle    = `body{font:16px/1.5 system-ui,sans-serif;max-width:44em;margin:3em auto;padding:0 1em}` +
		`dt{font-weight:bold;margin-top:1em}dd{margin:0;overflow-wrap:anywhere}:root{color-scheme:light dark}`
)

var pageCSP = func() string {
	sum := sha256.Sum256([]byte(pageStyle))
	return "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
		base64.StdEncoding.EncodeToString(sum[:]) + "'"
}()

// Answer is a page for a navigation, and a line for anything else.
func Answer(r hook.Refusal) hook.Answer {
	h := http.Header{}
	if r.Background {
		h.Set(hook.BackgroundHeader, "1")
	}
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", pageCSP)
	h.Set("X-Content-Type-Options", "nosniff")
	kind, text, status := "text/plain", line(r.Decision), statusOf(r.Decision)
	switch {
	case r.Reason == policy.ReasonPersistedQuery:
		kind, text, status = "application/json", persistedQueryNotFound(r.Batch), http.StatusOK
		if r.Origin != "" { // The client must be able to read it.
			h.Set("Access-Control-Allow-Origin", r.Origin)
			h.Set("Access-Control-Allow-Credentials", "true")
		}
	case r.Navigates && r.KeepPage:
		text, status = "", http.StatusNoContent
	case r.Navigates:
		kind, text = "text/html", blockPage(r)
	}
	h.Set("Content-Type", kind+"; charset=utf-8")
	return hook.Answer{Status: status, Header: h, Text: text}
}

// persistedQueryNotFound is the error on which a GraphQL client sends a query's text, for each call of a batch.
func persistedQueryNotFound(batch int) string {
	const failure = `{"errors":[{"message":"PersistedQueryNotFound","extensions":{"code":"PERSISTED_QUERY_NOT_FOUND"}}]}`
	if batch == 0 {
		return failure
	}
	return "[" + strings.Repeat(failure+",", batch-1) + failure + "]"
}

func statusOf(d policy.Decision) int {
	if d.Reason == policy.ReasonHostMismatch {
		return http.StatusMisdirectedRequest
	}
	return http.StatusForbidden
}

func line(d policy.Decision) string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s): %s %s", headline, d.Reason, d.Message, d.Fix)) + "\n"
}

// blockPage leaves out the query, which may hold a secret. Its empty icon spares the record
// a second refusal, for /favicon.ico.
func blockPage(r hook.Refusal) string {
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
`, headline, html.EscapeString(string(r.Reason)), pageStyle, html.EscapeString(r.Message))

	path := r.URL.EscapedPath()
	if len(path) > maxShownPath {
		path = path[:maxShownPath] + "…"
	}
	for _, row := range [][2]string{
		{"Request", r.Method + " " + r.URL.Scheme + "://" + r.URL.Host + path},
		{"Reason", string(r.Reason)},
		{"Rule", r.Rule},
		{"Fix", r.Fix},
		{"Flag for sallyport run", r.Flag},
	} {
		if row[1] != "" {
			fmt.Fprintf(&b, "<dt>%s</dt><dd><code>%s</code></dd>\n", row[0], html.EscapeString(row[1]))
		}
	}
	b.WriteString("</dl>\n<p>This page comes from Sallyport, the gate around this browser, and not from the site.")
	if !r.Sent {
		b.WriteString(" The request was not sent.")
	}
	b.WriteString(" Only the person who runs this browser can change its policy:" +
		" if the task needs this request, tell them what this page says.</p>\n</html>\n")
	return b.String()
}
