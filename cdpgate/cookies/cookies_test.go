package cookies

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"sallyport/cdpgate/wire"
	"sallyport/internal/guard/standin"
)

func TestEveryShapeIsHidden(t *testing.T) {
	for params, kept := range map[string]string{
		`{"cookies":[{"name":"a","value":"SECRET","httpOnly":true},{"name":"b","value":"plain","httpOnly":false}]}`: "plain",
		`{"cookies":[{"name":"says nothing","value":"SECRET"}]}`:                                                    "says nothing",
		`{"redirectResponse":{"headers":{"SeT-CoOKiE":"a=SECRET;HTTPONLY\nb=plain; Path=/"}}}`:                      "b=plain; Path=/",
		`{"headers":{"set-cookie":"a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT; Path=/, b=SECRET; HttpOnly"}}`:       "Wed, 21 Oct 2099",
		`{"headers":{"Cookie":"unknown=SECRET; SECRET"}}`:                                                           "unknown=",
		`{"headersText":"HTTP/1.1 200 OK\r\nset-cookie : a=SECRET;\r\n HttpOnly\r\nAge: 1\r\n\r\n"}`:                `HttpOnly\r\nAge: 1`,
		`{"response":{"requestHeadersText":"GET / HTTP/1.1\r\nCookie: a=SECRET\r\n"}}`:                              "GET /",
		`{"responseHeaders":[{"value":"a=SECRET; HttpOnly","name":"Set-Cookie"}]}`:                                  "Set-Cookie",
		`{"exemptedCookies":[{"cookieLine":"a=SECRET; HttpOnly"}]}`:                                                 "a=",
		`{"issue":{"details":{"cookieIssueDetails":{"rawCookieLine":"SECRET; HttpOnly"}}}}`:                         "HttpOnly",
		`{"mismatchedHeaders":[{"headerName":"cookie","initialValue":"a=SECRET","activationValue":"b=SECRET"}]}`:    "b=",
	} {
		got, err := NewMask(standin.NewKey(nil)).Hide([]byte(`{"method":"Some.event","params":` + params + `}`))
		if err != nil || !json.Valid(got) || strings.Contains(string(got), "SECRET") || !strings.Contains(string(got), kept) {
			t.Errorf("%s gives %s, %v", params, got, err)
		}
	}
}

func TestWhatCannotBeReadIsWithheld(t *testing.T) {
	for _, message := range []string{
		`{"cookie":{"name":"a","value":["SECRET"]}}`,
		`{"cookie":{"value":"SECRET","httpOnly":true,"httpOnly":false}}`,
		`{"headers":{"cookie":"a=SECRET"`,
	} {
		if got, err := NewMask(standin.NewKey(nil)).Hide([]byte(message)); err == nil {
			t.Errorf("%s gives %s", message, got)
		}
	}
}

func TestHeadersLoseOnlyTheirStandIns(t *testing.T) {
	changes := Headers{
		Response: []Header{{"set-cookie", "a=" + Prefix + "1\nb=plain"}, {"Age", "1"}},
		Binary:   base64.StdEncoding.EncodeToString([]byte("Set-Cookie: a=" + Prefix + "1\x00Age: 1")),
	}.WithoutStandIns()
	if got := string(wire.Encode(changes["responseHeaders"])); got != `[{"name":"set-cookie","value":"b=plain"},{"name":"Age","value":"1"}]` {
		t.Errorf("the headers are %s", got)
	}
	if got := changes["binaryResponseHeaders"]; got != base64.StdEncoding.EncodeToString([]byte("Age: 1")) {
		t.Errorf("the binary headers are %s", got)
	}
}

func BenchmarkHide(b *testing.B) {
	headers := strings.Repeat(`"accept-language":"en-GB,en;q=0.9,like Gecko",`, 20)
	for name, params := range map[string]string{
		"no cookie":  `{"associatedCookies":[],"headers":{` + headers + `"a":"b"}}`,
		"one cookie": `{"associatedCookies":[{"cookie":{"name":"a","value":"1","httpOnly":true}}],"headers":{` + headers + `"cookie":"a=1"}}`,
	} {
		b.Run(name, func(b *testing.B) {
			v, message := NewMask(standin.NewKey(nil)), []byte(`{"method":"Network.requestWillBeSentExtraInfo","params":`+params+`}`)
			for b.Loop() {
				if _, err := v.Hide(message); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
