package replay

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"sallyport/audit"
	"sallyport/internal/gate/dom"
	"sallyport/internal/record/report"
	"sallyport/internal/testenv"
)

func (r *record) html(withPictures bool) string {
	export, err := NewExport(r.state, testRun, withPictures)
	testenv.Check(r, err)
	var page strings.Builder
	testenv.Check(r, export.WriteHTML(&page))
	return page.String()
}

func TestHostileTextStaysText(t *testing.T) {
	const h = "\"'></title></style><marquee onstart=x><img src=//evil.test>\u202e\x1b{{.}}"
	r := newRecord(t)
	for _, kind := range []string{
		"run_start", "cdp", "finding", "question", "picture", "answer", "press", "request", "response", "person", "takeover", "handback",
		"pause", "resume", "stop", "secret_used", "needs_review", "note", "reload", "lost", "picture_missing", "browser_error", "browser_end", "run_end",
	} {
		for _, verdict := range []string{"", "allowed", "refused"} {
			list := []any{object{"label": h, "name": h, "value": h, "size": h}, h}
			d := object{"fields": list, "facts": list, "attachments": list, "warnings": list, "files": list}
			for _, key := range strings.Fields("policy commits started_by command id question request kind summary severity place evidence outcome by note role name sha256 x characters fix flag") {
				d[key] = h
			}
			r.add(audit.Event{Type: kind, Verdict: verdict, Layer: h, Reason: h, Rule: h, Method: h, URL: h, Page: h, Message: h, Write: true, Detail: d})
		}
	}
	r.picture("")
	r.end()
	page := r.html(true)
	testenv.Contains(t, page, "&lt;marquee onstart=x&gt;", "default-src &#39;none&#39;")
	timeline, err := json.Marshal(r.read(0))
	testenv.Check(t, err)
	if strings.ContainsAny(page+string(timeline), "\u202e\x1b") {
		t.Error("a control character got through")
	}
	tags := strings.Fields("html head meta title style body header main footer section h1 h2 h3 h4 p bdi strong span code dl dt dd div ul ol li a time blockquote figure figcaption img")
	attributes := strings.Fields("lang charset http-equiv content name class id aria-labelledby alt")
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); tokens.Err() != io.EOF; kind = tokens.Next() {
		token := tokens.Token()
		if kind == html.StartTagToken && !slices.Contains(tags, token.Data) {
			t.Errorf("an element of the page's: %s", token)
		}
		for _, a := range token.Attr {
			inside := a.Key == "href" && strings.HasPrefix(a.Val, "#step-") || a.Key == "src" && strings.HasPrefix(a.Val, "data:image/png;base64,")
			if !inside && (!slices.Contains(attributes, a.Key) || strings.Contains(a.Val, "marquee")) {
				t.Errorf("an attribute of the page's: %s", token)
			}
		}
	}
}

func TestTheExportHoldsNoSecret(t *testing.T) {
	r := newRecord(t)
	address := "https://ana:canary1@shop.test/in?q=tea&token=canary2"
	r.add(audit.Event{Type: "cdp", Method: "Page.navigate", URL: address}, block(address))
	r.add(audit.Event{Type: "request", Verdict: "allowed", Write: true, Method: "POST", URL: address, Header: http.Header{"X-Note": {"canary3"}}})
	r.add(audit.Event{Type: "person", Method: "type", Detail: object{"characters": 7, "digest": "canary4"}})
	forms, err := report.SaveForms(r.state, testRun, // What was only typed stays out of the record, and so out of the file.
		[]dom.FormState{{Touched: true, Fields: []dom.Field{{Label: "Draft", Value: "canary5"}}}},
		[]report.Check{{Label: "Amount", Want: "canary6", Got: "canary7", Problem: "it holds canary7"}})
	testenv.Check(t, err)
	r.add(forms)
	r.end()
	page := r.html(true)
	testenv.Contains(t, page, "q=tea&amp;token=REDACTED", "1 of 1 failed", "Amount")
	if i := strings.Index(page, "canary"); i >= 0 || strings.Contains(page, r.state) {
		t.Errorf("a secret or a path at byte %d of:\n%s", i, page)
	}
}

func TestPicturesAreFlaggedBoundedAndOptional(t *testing.T) {
	r := newRecord(t)
	r.add(click())
	action, data := r.picture("")
	r.add(question("q1", "press"))
	asked, _ := r.picture("q1")
	r.end()
	if page := r.html(true); strings.Count(page, "<img") != 2 || !strings.Contains(page, "Pictures are not redacted") {
		t.Errorf("with pictures:\n%s", page)
	}
	if page := r.html(false); strings.Contains(page, "<figure") || !strings.Contains(page, "This file has no pictures") {
		t.Errorf("without pictures:\n%s", page)
	}
	export, err := NewExport(r.state, testRun, false)
	testenv.Check(t, err)
	reader := newReader(r.state, testRun, allowances)
	testenv.Check(t, reader.advance())
	export.loadPictures(reader, len(data))
	if export.pictures[asked].URI == "" || export.pictures[action].Missing == "" {
		t.Errorf("with room for one: %+v", export.pictures)
	}
}
