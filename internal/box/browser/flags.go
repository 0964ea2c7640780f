package browser

import (
	"regexp"
	"slices"
	"strings"
)

// maxFlag bounds one flag; the longest real ones are lists of features under 1 KB.
const maxFlag = 8 << 10 //limit:browser-flag

var flagName = regexp.MustCompile(`^--?[A-Za-z0-9][\w-]{0,63}$`)

// FilterFlags splits a client's command line. kept holds the flags known to be
// harmless. dropped names the others, once each and without their values, which
// may hold secrets; it leaves out those that ask for what the box does anyway.
func FilterFlags(args []string) (kept, dropped []string) {
	for _, arg := range args {
		flag, lost := filterFlag(arg)
		if flag != "" {
			kept = append(kept, flag)
		}
		if lost != "" && !slices.Contains(dropped, lost) {
			dropped = append(dropped, lost)
		}
	}
	return kept, dropped
}

// filterFlag returns what to pass on, and the name to report if anything is lost.
func filterFlag(arg string) (flag, lost string) {
	name, value, hasValue := strings.Cut(arg, "=")
	switch {
	case arg == "" || arg == "about:blank" || arg == "data:,":
		return "", ""
	case !strings.HasPrefix(arg, "-"):
		return "", "(start-up URL)"
	case !flagName.MatchString(name):
		return "", "(malformed flag)"
	case len(arg) > maxFlag:
		return "", name
	case slices.Contains(gateFlags, arg) || slices.Contains(noBackgroundFlags, arg) || slices.Contains(ignoredFlags, name):
		return "", ""
	case !hasValue && slices.Contains(allowedSwitches, name):
		return arg, ""
	}
	if pattern, ok := allowedValues[name]; ok && hasValue && pattern().MatchString(value) {
		return arg, ""
	}
	if allowed, ok := allowedLists[name]; ok {
		return filterList(name, value, allowed)
	}
	return "", name
}

func filterList(name, value string, allowed []string) (flag, lost string) {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); slices.Contains(allowed, item) {
			items = append(items, item)
		} else if item != "" {
			lost = name
		}
	}
	if len(items) > 0 {
		flag = name + "=" + strings.Join(items, ",")
	}
	return flag, lost
}
