package webhook

import (
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// Nothing is sent here: the settings are only read.
func TestBadSettingsAreExplainedAndNotRepeated(t *testing.T) {
	address := func(text string) string { return "[{format: slack, url_file: " + file(t, text) + "}]" }
	secret := func(text string) string { return "[{url: 'https://hush.test', secret_file: " + file(t, text) + "}]" }
	for _, c := range [][2]string{
		{"[{format: slack, url: 'http://hush.test/x'}]", "use https"},
		{"[{format: slack, url: 'http://localhost.hush.test/x'}]", "use https"},
		{"[{format: slack, url: 'ftp://hush.test/x'}]", "not a usable address"},
		{"[{format: slack, url: 'https://hush.test:99999/x'}]", "not a usable address"},
		{"[{format: slack, url: 'https://hush.test/%zz'}]", "not a usable address"},
		{"[{format: slack, url_file: 'https://hush.test/x'}]", "put it in a file"},
		{"[{url: 'https://hush.test', secret_file: whsec_hush}]", "put it in a file"},
		{"[{url: 'https://hush.test'}]", `"secret_file" is missing`},
		{"[{format: slack}]", "either url"},
		{"[{format: slack, url: 'https://hush.test', url_file: x}]", "either url"},
		{"https://hush.test/x", "notify"},
		{"['https://hush.test/x']", "notify"},
		{"[" + strings.Repeat("{format: slack, url: 'https://hush.test'},", 9) + "]", "more than 8"},
		{"[{format: slack, url_file: absent}]", "no such file"},
		{"[{format: slack, url_file: " + t.TempDir() + "}]", "not a regular file"},
		{address("\n"), "empty"},
		{address("http://hush.test/x"), "use https"},
		{address("https://hush.test/a\nhttps://hush.test/b"), "not a usable address"},
		{address("https://hush.test/" + strings.Repeat("x", maxFile)), "over 8192 bytes"},
		{address("\xff\xfeh\x00t\x00"), "not UTF-8"},
		{secret("whsec_hush"), "openssl rand"},
		{secret(strings.Repeat("hush", 10)), "openssl rand"},
		{secret(key("abc")), "openssl rand"},
		{secret(key("a") + " " + key("b") + " " + key("c")), "one key or two"},
	} {
		if _, err := load("notify: " + c[0]); err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", c[0], err, c[1])
		}
	}
	for _, good := range []string{"https://hush.test/x?y=z", "http://localhost:8080", "http://[::1]:8080/x", "HTTP://127.0.0.1"} {
		_, err := load("notify: " + address(good))
		testenv.Check(t, err)
	}
}
