package learn

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"sallyport/internal/gate/payload"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

const (
	maxSegments     = 12
	maxSegmentBytes = 32
	maxWordRunes    = 20
)

var (
	wordSegment = regexp.MustCompile(`^[._]?\pL[\pL_.-]*$|^(v|oauth|saml|api)[0-9]{1,2}$`)
	hexLetters  = regexp.MustCompile(`^(?i)[a-f-]{8,}$`)
	searchPath  = regexp.MustCompile(`(?i)[/_.-](m?search|find|lookup|suggest(ions)?|autocomplete|typeahead|filter|quer(y|ies))(\.\w+)?/?(;[^/]*)?$`)
	graphQLPath = regexp.MustCompile(`(?i)/(graphql|gql)(\.\w+|/v[0-9]+)?/?(;[^/]*)?$`)
	draftPath   = regexp.MustCompile(`(?i)/(drafts?|autosave)(/\*)?/?$`)
	beaconPath  = regexp.MustCompile(`(?i)/(collect|beacons?|track|telemetry|analytics|rum|pixel|csp-reports?|gen_204)/?$`)

	assetExtensions = strings.Fields(".js .mjs .css .map .png .jpg .jpeg .gif .webp .avif .ico .woff .woff2 .ttf .otf .wasm .svg")

	// trackers only keeps the commonest out of a draft from a HAR. It is no block list.
	trackers = strings.Fields(`google-analytics.com analytics.google.com googletagmanager.com doubleclick.net
		googlesyndication.com googleadservices.com connect.facebook.net hotjar.com clarity.ms bat.bing.com segment.io
		cdn.segment.com mixpanel.com amplitude.com fullstory.com nr-data.net ingest.sentry.io scorecardresearch.com
		criteo.com adnxs.com taboola.com outbrain.com ads.linkedin.com cloudflareinsights.com`)
)

// generalPath turns an escaped path into a pattern. Whatever is not plainly a word becomes *, ids and tokens alike.
func generalPath(raw string) string {
	var pattern strings.Builder
	count := 0
	for segment := range strings.SplitSeq(raw, "/") {
		if segment, _, _ = strings.Cut(segment, ";"); segment == "" {
			continue
		}
		if count++; count > maxSegments {
			return pattern.String() + "/**"
		}
		if segment = payload.Unescape(segment); !isWords(segment) {
			segment = "*"
		}
		pattern.WriteString("/" + segment)
	}
	if count == 0 || strings.HasSuffix(raw, "/") {
		pattern.WriteString("/")
	}
	return pattern.String()
}

// isWords admits "line-items" and "saveDraft", and not a random run of letters.
func isWords(segment string) bool {
	if len(segment) > maxSegmentBytes || !wordSegment.MatchString(segment) || hexLetters.MatchString(segment) || strings.HasSuffix(segment, "...") {
		return false
	}
	capitals, run := 0, 0
	for _, r := range segment {
		if run++; unicode.IsUpper(r) {
			capitals, run = capitals+1, 1
		} else if !unicode.IsLetter(r) {
			run = 0
		}
		if run > maxWordRunes {
			return false
		}
	}
	return capitals <= 1 || capitals*4 <= len(segment)
}

// readUse sorts a read by its Sec-Fetch-Dest or, without one, by its file name.
func readUse(dest string, u *url.URL) use {
	switch strings.ToLower(dest) {
	case "document":
		return usePage
	case "iframe", "frame", "fencedframe", "embed", "object":
		return useFrame
	case "":
		if !slices.Contains(assetExtensions, strings.ToLower(path.Ext(u.Path))) {
			return useUnknown
		}
	}
	return useAsset
}

// isBeacon is true for a write that wishes for no answer.
func isBeacon(dest, mode, contentType string) bool {
	return mode == "no-cors" || dest == "report" || contentType == "text/ping" ||
		strings.HasPrefix(contentType, "application/reports+json") || strings.HasPrefix(contentType, "application/csp-report")
}

func isTracker(host string) bool {
	host = "." + strings.ToLower(host)
	return slices.ContainsFunc(trackers, func(domain string) bool {
		rest, ok := strings.CutSuffix(host, domain)
		return ok && strings.HasSuffix(rest, ".")
	})
}

// graphQLJudge lets the gate's own parser say whether a body holds only GraphQL queries.
var graphQLJudge = sync.OnceValues(func() (*policy.Policy, error) {
	return policyfile.Parse("learn", []byte(
		"{version: 1, name: learn, hosts: {read: [judge.invalid]}, queries: [{host: judge.invalid, path: /, graphql: true}]}"))
})

func isGraphQLQuery(contentType, body string) bool {
	judge, err := graphQLJudge()
	return err == nil && judge.JudgeRequest(policy.Request{
		Method: http.MethodPost, URL: &url.URL{Scheme: "https", Host: "judge.invalid", Path: "/"},
		Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body),
	}).Verdict == policy.Allow
}
