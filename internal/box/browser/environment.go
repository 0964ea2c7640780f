package browser

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	localeVariable = fullMatch(`LANG|LANGUAGE|FC_LANG|LC_(ALL|ADDRESS|COLLATE|CTYPE|IDENTIFICATION|MEASUREMENT|MESSAGES|MONETARY|NAME|NUMERIC|PAPER|TELEPHONE|TIME)`)
	localeValue    = fullMatch(`[A-Za-z][\w.@:-]{0,127}`)
	zoneValue      = fullMatch(`[A-Za-z<][\w+,:<>/-]*(\.\d[\w+,:/-]*)*`) // a zone's name, or a POSIX rule
	freeTypeValue  = fullMatch(`[\w:=, -]{1,256}`)

	// affectsBrowser are the other variables that Chromium or its libraries would act on.
	// The rest change nothing in a browser, so nobody needs to hear that they stay outside.
	affectsBrowser = fullMatch(`(LD|CHROME|CHROMIUM|FONTCONFIG|NSS|GTK|GDK|LIBGL|MESA|VK|PULSE)_\w{1,40}|KRB5\w{1,40}|(?i:(all|auto|ftp|http|https|no)_proxy)|SOCKS_SERVER|` +
		`SSLKEYLOGFILE|HOME|XDG_(CONFIG|DATA)_HOME|DISPLAY|WAYLAND_DISPLAY|TZDIR|LOCPATH|GLIBC_TUNABLES`)
	// findsBrowser are read by clients alone.
	findsBrowser = []string{"CHROME_PATH", "CHROME_BIN"}
)

const maxZone = 128

// FilterEnv splits the environment of a launch. kept holds the time zone, the language and the settings of fonts, in order.
// dropped names what Chromium would have acted on, but for those entries of inherited that nobody set for the browser's sake.
func FilterEnv(env, inherited []string) (kept, dropped []string) {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		passed, known := passable(name, value)
		switch {
		case value == "":
		case passed != "":
			values[name] = passed
		case known, affectsBrowser().MatchString(name) && !slices.Contains(findsBrowser, name) && !slices.Contains(inherited, entry):
			dropped = append(dropped, name)
		}
	}
	if values["TZ"] == "" {
		values["TZ"] = machineZone()
	}
	for name, value := range values {
		kept = append(kept, name+"="+value)
	}
	slices.Sort(kept)
	slices.Sort(dropped)
	return kept, slices.Compact(dropped)
}

// passable returns a variable's value for the box, or "". known says that another value might have passed.
func passable(name, value string) (passed string, known bool) {
	switch {
	case name == "TZ":
		return zone(value), true
	case localeVariable().MatchString(name):
		return matching(localeValue(), value), true
	case name == "FREETYPE_PROPERTIES":
		return matching(freeTypeValue(), value), true
	case name == "FONTCONFIG_FILE" || name == "FONTCONFIG_PATH":
		// A path that the box lacks would leave the browser with no fonts at all.
		shown := slices.ContainsFunc(systemPaths, func(folder string) bool { return contains(folder, value) })
		if shown && !strings.ContainsAny(value, ":\x00") && exists(value) {
			return filepath.Clean(value), true
		}
		return "", true
	}
	return "", false
}

func matching(pattern *regexp.Regexp, value string) string {
	if !pattern.MatchString(value) {
		return ""
	}
	return value
}

// zone turns the path of a zone's file into its name.
func zone(value string) string {
	if value = strings.TrimPrefix(value, ":"); value == "/etc/localtime" {
		return machineZone()
	}
	if _, name, isPath := strings.Cut(value, "zoneinfo/"); isPath {
		value = name
	}
	if len(value) > maxZone {
		return ""
	}
	return matching(zoneValue(), value)
}

func machineZone() string {
	link, _ := os.Readlink("/etc/localtime") // no link, no name: UTC
	if _, name, _ := strings.Cut(link, "zoneinfo/"); zoneValue().MatchString(name) {
		return name
	}
	return "UTC"
}

// environment filters again, since a launch may come from another machine or from a file.
func environment(s Spec) []string {
	kept, _ := FilterEnv(s.Env, nil)
	return append(kept, "HOME=/tmp/home")
}
