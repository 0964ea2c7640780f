package cookies

import (
	"slices"
	"strings"
)

// Tracing is what Tracing.start may ask for.
type Tracing struct {
	Categories string `json:"categories"`
	Config     struct {
		Included []string `json:"includedCategories"`
	} `json:"traceConfig"`
	Perfetto *string `json:"perfettoConfig"`
}

// Of the categories that are off by default, these tell only of the renderer, which never has an HttpOnly value.
var rendererCategories = []string{
	"blink", "cc", "cpu_profiler", "devtools.screenshot", "devtools.target-rundown", "devtools.timeline",
	"devtools.v8-source-rundown", "layout_shift", "lighthouse", "v8",
}

// Reveals returns the part of a request for a trace that could record cookies, or "".
func (t Tracing) Reveals() string {
	if t.Perfetto != nil {
		return "perfettoConfig"
	}
	for category := range strings.SplitSeq(strings.Join(append(t.Config.Included, t.Categories), ","), ",") {
		category = strings.TrimSpace(category)
		if category == "*" || strings.HasPrefix(category, "-") {
			continue
		}
		rest, optional := strings.CutPrefix(category, "disabled-by-default-")
		harmless := slices.ContainsFunc(rendererCategories, func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
		if !harmless && (optional || strings.Contains(category, "netlog") || strings.ContainsAny(category, "*?")) {
			return category
		}
	}
	return ""
}
