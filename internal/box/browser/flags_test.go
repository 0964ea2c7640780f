package browser

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

func TestFilterFlags(t *testing.T) {
	const blink = "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
	for _, c := range []struct{ arg, kept, dropped string }{
		{"--window-size=1280,720", "--window-size=1280,720", ""},
		{"--lang=pt-BR", "--lang=pt-BR", ""},
		{"--user-agent=A/1 (b; c=d)", "--user-agent=A/1 (b; c=d)", ""},
		{"--force-device-scale-factor=1.5", "--force-device-scale-factor=1.5", ""},
		{"--hide-scrollbars", "--hide-scrollbars", ""},
		{blink, blink, ""},
		{"--disable-blink-features=AutomationControlled", "--disable-blink-features=AutomationControlled", ""},
		{"--disable-features=PaintHolding,SitePerProcess", "--disable-features=PaintHolding", "--disable-features"},
		{"--disable-features=IsolateOrigins,site-per-process,IsolateSandboxedIframes", "", "--disable-features"},
		{"--enable-features=NetworkServiceInProcess", "", "--enable-features"},
		{"--blink-settings=webSecurityEnabled=false", "", "--blink-settings"},
		{"--window-size=99999,1", "", "--window-size"},
		{"--user-agent=A\r\nCookie: b", "", "--user-agent"},
		{"--profile-directory=../x", "", "--profile-directory"},
		{"--hide-scrollbars=x", "", "--hide-scrollbars"},
		{"--proxy-server=http://user:secret@proxy.test", "", "--proxy-server"},
		{"--no-sandbox", "", "--no-sandbox"},
		{"--disable-site-isolation-trials", "", "--disable-site-isolation-trials"},
		{"--block-new-web-contents", "", "--block-new-web-contents"},
		{"-hide-scrollbars", "", "-hide-scrollbars"},
		{"--", "", "(malformed flag)"},
		{"--\x1b[2J", "", "(malformed flag)"},
		{" --no-sandbox", "", "(start-up URL)"},
		{"https://app.test/?token=secret", "", "(start-up URL)"},
		{"about:blank", "", ""},
		{"--headless=new", "", ""},
		{"--user-data-dir=/home/me", "", ""},
		{"--remote-debugging-port=0", "", ""},
		{"--disable-popup-blocking", "", ""},
	} {
		kept, dropped := FilterFlags([]string{c.arg})
		if strings.Join(kept, " ") != c.kept || strings.Join(dropped, " ") != c.dropped {
			t.Errorf("%q: kept %q, dropped %q", c.arg, kept, dropped)
		}
	}
}

func TestClientFlagsNeverDisplaceOurs(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"-", "--", "=", ",", " ", "\n", "--disable-features=", "--enable-features=", "--lang=", "en", "Translate",
		"PaintHolding", "SitePerProcess", "BackForwardCache", "no-sandbox", "--proxy-server", "--hide-scrollbars",
	})
	flag := rapid.Map(rapid.SliceOfN(parts, 1, 4), func(p []string) string { return strings.Join(p, "") })
	ours := commandLine(Spec{})
	rapid.Check(t, func(t *rapid.T) {
		args := commandLine(Spec{Flags: rapid.SliceOf(flag).Draw(t, "flags")})
		for _, own := range ours {
			name, value, _ := strings.Cut(own, "=")
			same := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.Split(arg, "=")[0] != name })
			if len(same) != 1 {
				t.Fatalf("%s appears as %q", name, same)
			}
			for item := range strings.SplitSeq(value, ",") {
				if !strings.Contains(same[0], item) {
					t.Fatalf("%s lost %s", name, item)
				}
			}
		}
		for _, arg := range args {
			name, value, _ := strings.Cut(arg, "=")
			if !strings.HasPrefix(name, "--") || strings.Contains(name, "sandbox") || strings.Contains(value, "SitePerProcess") {
				t.Fatalf("passed %q", arg)
			}
		}
	})
}
