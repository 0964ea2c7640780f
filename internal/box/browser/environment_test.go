package browser

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyAllowedVariablesEnterTheBox(t *testing.T) {
	inherited := []string{"DISPLAY=:0", "https_proxy=http://127.0.0.1:61001", "FONTCONFIG_PATH=/home/me/fonts"}
	for _, c := range []struct{ entry, kept, dropped string }{
		{"TZ=Europe/Berlin", "TZ=Europe/Berlin", ""},
		{"TZ=:/usr/share/zoneinfo/Etc/GMT+5", "TZ=Etc/GMT+5", ""},
		{"TZ=CET-1CEST,M3.5.0,M10.5.0/3", "TZ=CET-1CEST,M3.5.0,M10.5.0/3", ""},
		{"TZ=<+0545>-5:45", "TZ=<+0545>-5:45", ""},
		{"TZ=/home/me/zone", "", "TZ"},
		{"TZ=a/../../profile", "", "TZ"},
		{"LANG=de_DE.UTF-8", "LANG=de_DE.UTF-8", ""},
		{"LANGUAGE=de:en", "LANGUAGE=de:en", ""},
		{"LC_TIME=sr_RS@latin", "LC_TIME=sr_RS@latin", ""},
		{"LANGUAGE=../../secret", "", "LANGUAGE"},
		{"LANG=", "", ""},
		{"LC_SECRET=hunter2", "", ""},
		{"OPENAI_API_KEY=hunter2", "", ""},
		{"FREETYPE_PROPERTIES=truetype:interpreter-version=35", "FREETYPE_PROPERTIES=truetype:interpreter-version=35", ""},
		{"FONTCONFIG_PATH=/usr/lib/", "FONTCONFIG_PATH=/usr/lib", ""},
		{"FONTCONFIG_FILE=/usr/lib/../../etc/passwd", "", "FONTCONFIG_FILE"},
		{"FONTCONFIG_PATH=/home/me/fonts", "", "FONTCONFIG_PATH"},
		{"LD_PRELOAD=/usr/lib/x.so", "", "LD_PRELOAD"},
		{"SSLKEYLOGFILE=/exchange/downloads/keys", "", "SSLKEYLOGFILE"},
		{"CHROME_EXTRA_FLAGS=--no-sandbox", "", "CHROME_EXTRA_FLAGS"},
		{"HOME=/exchange/uploads", "", "HOME"},
		{"https_proxy=http://proxy.test", "", "https_proxy"},
		{"https_proxy=http://127.0.0.1:61001", "", ""},
		{"DISPLAY=:0", "", ""},
		{"CHROME_PATH=/shim", "", ""},
	} {
		want := strings.Fields(c.kept)
		if !strings.HasPrefix(c.kept, "TZ=") {
			want = append(want, "TZ="+machineZone())
		}
		kept, dropped := FilterEnv([]string{c.entry}, inherited)
		if !slices.Equal(kept, want) || strings.Join(dropped, " ") != c.dropped {
			t.Errorf("%q: kept %q, dropped %q", c.entry, kept, dropped)
		}
		for _, env := range [][]string{{c.entry}, kept} {
			if got := environment(Spec{Env: env}); !slices.Equal(got, append(want, "HOME=/tmp/home")) {
				t.Errorf("%q: the box has %q", env, got)
			}
		}
	}
}
