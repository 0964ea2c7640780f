package proxy

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/policy"
	"sallyport/proxy/pages"
)

func TestEachSessionGetsItsOwnPostedPageAndTheAgentSuppliesNone(t *testing.T) {
	g, address := &Gate{spool: newSpool(t.TempDir())}, &url.URL{Scheme: "https", Host: "app.test", Path: "/login"}
	var posted pages.Posted
	g.hooks.Posted = posted.Keep
	for _, form := range []string{"user=ann", "user=bob", "user=agent"} {
		req := &Request{Request: policy.Request{Method: http.MethodPost, URL: address, Header: http.Header{"Sec-Fetch-Dest": {"document"}}}, FromAgent: form == "user=agent"}
		req.body = &body{spool: g.spool, source: io.NopCloser(strings.NewReader(form)), length: int64(len(form))}
		res := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}}, Body: io.NopCloser(strings.NewReader("for " + form))}
		if err := req.body.keep(); err != nil {
			t.Fatal(err)
		}
		check(t, (&exchange{conn: &browserConn{gate: g}, req: req}).filterBody(res))
		_, _ = io.Copy(io.Discard, res.Body)
	}
	for form, want := range map[string]string{"user=ann": "for user=ann", "user=bob": "for user=bob", "user=agent": "", "user=eve": ""} {
		if _, _, page := posted.Page(address.String(), []byte(form)); string(page) != want {
			t.Errorf("%s gets %q", form, page)
		}
	}
}
