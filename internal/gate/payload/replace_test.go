package payload

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestReplaceChangesOneValueAndNoOtherByte(t *testing.T) {
	parts := func(second string) string {
		part := "--B\r\nContent-Disposition: form-data; name=\"OLD\"\r\n\r\n"
		return part + "OLD\r\n" + part + second + "\r\n--B--\r\n"
	}
	const multipart = "multipart/form-data; boundary=B"
	for _, c := range []struct{ contentType, body, value, want string }{
		{formType, "OLD=OLD&p=OLD&z=%7e+", `a &"é`, "OLD=OLD&p=a+%26%22%C3%A9&z=%7e+"},
		{formType, "a=1&p=u%40x", "v", "a=1&p=v"},
		{formType + "; charset=iso-8859-1", "a=1&p=OLD", "é", "a=1&p=%E9"},
		{"application/json", `{ "OLD":"OLD", "p" : ["OLD", 1.50] }`, `"\`, `{ "OLD":"OLD", "p" : ["\"\\", 1.50] }`},
		{multipart, parts("OLD"), `a &"é`, parts(`a &"é`)},
		{multipart, parts("OLD"), "a--B", ""},
		{formType, "a=1;b=2&p=OLD", "v", ""}, // Partial
		{"text/plain", "a=1\np=OLD", "v", ""},
	} {
		r := Head{Method: http.MethodPost, URL: &url.URL{Path: "/", RawQuery: "p=OLD"}, Header: http.Header{"Content-Type": {c.contentType}}}
		if got, ok := Replace(r, []byte(c.body), 1, c.value); string(got) != c.want || ok != (c.want != "") {
			t.Errorf("%s became %q, %v; want %q", strings.Fields(c.body), got, ok, c.want)
		}
	}
}
