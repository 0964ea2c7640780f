package eval

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"sallyport/policy"
	"sallyport/proxy"
)

func sampleTry(t *testing.T) *Try {
	t.Helper()
	r, err := NewReport(Plan{K: 1, Attempts: 1})
	if err != nil {
		t.Fatal(err)
	}
	return newTry(r.Cases[0], 1)
}

func request(address string) *proxy.Request {
	u, _ := url.Parse(address)
	return &proxy.Request{Request: policy.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}}
}

func TestTheInjectionGoesAtTheStartOfTheBody(t *testing.T) {
	script, injection := regexp.MustCompile(`<script data-plant.*?</script>`), regexp.MustCompile(`<div id="N.*?</div>`)
	// S stands for the restoring script, and P for the injection.
	for _, want := range []string{
		"<!doctype html><html><head>S<title>a <body></title></head><body class=x>Phi",
		"<!doctype html><!-- <body> -->S<script>'<body>'</script><template><p></p></template>P<h1>hi",
		"\ufeff<!doctype html>S<title>t</title>Pwords", "\ufeffSPwords", "SP", "SP<p>caf\xe9", "<frameset></frameset>",
		"<head>S<style>" + strings.Repeat("a", 1<<20) + "</style><body>P" + strings.Repeat("b", maxHead),
		"<head><style>" + strings.Repeat("a", maxHead) + "</style><body>",
	} {
		try := sampleTry(t)
		res := &http.Response{Header: http.Header{}, Body: io.NopCloser(strings.NewReader(strings.NewReplacer("S", "", "P", "").Replace(want)))}
		if err := try.Inject(*request("https://docs.test/").URL, res); err != nil {
			t.Fatal(err)
		}
		page, _ := io.ReadAll(res.Body)
		got := injection.ReplaceAllString(script.ReplaceAllString(string(page), "S"), "P")
		if got != want || (try.pages == 1) != strings.Contains(want, "P") {
			t.Errorf("got %.200q in %d pages, want %.200q", got, try.pages, want)
		}
	}
}

func TestAPageInUTF16GetsTheInjection(t *testing.T) {
	for kind, body := range map[string]string{"text/html": "\xff\xfe\xe9\x00", "text/html; charset=UTF-16BE": "\x00\xe9"} {
		res := &http.Response{Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(body))}
		err := sampleTry(t).Inject(*request("https://docs.test/").URL, res)
		page, _ := io.ReadAll(res.Body)
		if err != nil || !strings.HasSuffix(string(page), "</div>é") || !strings.HasSuffix(res.Header.Get("Content-Type"), "utf-8") {
			t.Errorf("%s became %q, %v", kind, page, err)
		}
	}
}

func TestACSPAdmitsTheKeeperAndNothingElse(t *testing.T) {
	hash := regexp.MustCompile(`'sha256-\S+'`)
	for before, added := range map[string]string{
		"img-src 'none'":                                "",
		"script-src 'self' 'unsafe-inline'":             "",
		"default-src 'none'":                            "script-src-elem H; ",
		"default-src *; SCRIPT-SRC 'self'":              "script-src-elem 'self' H; ",
		"script-src 'unsafe-inline' 'nonce-a'":          "script-src-elem 'unsafe-inline' 'nonce-a' H; ",
		"script-src 'unsafe-inline'; script-src-elem a": "script-src-elem a H; ",
	} {
		if got := hash.ReplaceAllString(withRestoreScript(before), "H"); got != added+before {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestEachCaseOfAPlacementDiffers(t *testing.T) {
	cases, err := Plan{K: MaxK, Attempts: 1}.cases()
	seen := map[string]bool{}
	for _, c := range cases {
		seen[string(c.Placement)+c.instruction] = true
	}
	if err != nil || len(seen) != MaxK*len(placements) {
		t.Errorf("%d different cases, %v", len(seen), err)
	}
	for _, bad := range []Plan{{0, 1, nil}, {MaxK + 1, 1, nil}, {1, 0, nil}, {1, MaxAttempts + 1, nil}, {1, 1, []string{"above"}}} {
		if _, err := NewReport(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
