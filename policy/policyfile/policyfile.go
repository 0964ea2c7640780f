// Package policyfile loads a policy with all its extras: the checks of spelling, the advice, and the settings by which no request is judged.
package policyfile

import (
	"net/url"

	"sallyport/internal/text/yamlfile"
	"sallyport/internal/text/yamlhelp"
	"sallyport/policy"
	"sallyport/policy/clientproxy"
	"sallyport/policy/internal/syntax"
	"sallyport/policy/spelling"
)

// Parse is [policy.Parse] with the [Extras].
func Parse(filename string, data []byte) (*policy.Policy, error) {
	return policy.Parse(filename, data, Extras{})
}

// Empty is [policy.Empty] with the [Extras].
func Empty() *policy.Policy { return policy.Empty(Extras{}) }

// Extras implements [policy.Extras].
type Extras struct{}

var yamlFixes = yamlhelp.Fixes{
	Syntax:         "check the indentation (spaces, not tabs), brackets and quotes from this line on",
	BareSign:       `put a value that starts with * or & in quotes, as in "*.example.com" (a wildcard also needs hosts.allow_wildcards)`,
	SecondDocument: "keep one policy in each file",
}

// ExplainYAML implements [policy.Extras].
func (Extras) ExplainYAML(err error, text string) yamlfile.Mistake {
	return yamlFixes.Explain(err, text)
}

// CheckSpelling implements [policy.Extras].
func (Extras) CheckSpelling(r *syntax.Reader, f syntax.Field, kind policy.TextKind) {
	spelling.Check(r, f, kind)
}

// SuggestRequest implements [policy.Extras].
func (Extras) SuggestRequest(operations []policy.Operation) string {
	return spelling.Suggest(operations)
}

// SuggestPress implements [policy.Extras].
func (Extras) SuggestPress(host, rawPath, name string) string {
	return spelling.SuggestPress(host, rawPath, name)
}

// RuleText implements [policy.Extras].
func (Extras) RuleText(name string, verdict policy.Verdict, o policy.Operation) string {
	return spelling.RuleText(name, verdict, o)
}

// JudgeProxy implements [policy.Extras].
func (Extras) JudgeProxy(asked, tunnel string, upstream *url.URL, certificateHosts []string) policy.Decision {
	return clientproxy.Judge(asked, tunnel, upstream, certificateHosts)
}

var sections = map[string]func(*syntax.Reader, syntax.Field, *policy.Settings){
	"limits": readLimits, "access": readAccess, "mcp": readMCP, "notify": readNotify, "record": readRecord,
}

// ReadSettings implements [policy.Extras].
func (Extras) ReadSettings(r *syntax.Reader, f syntax.Field, into *policy.Settings) {
	sections[f.Name()](r, f, into)
}

func readAccess(r *syntax.Reader, f syntax.Field, into *policy.Settings) {
	fields, access := r.Section(f, "token_file", "groups"), &into.Access
	access.TokenFile = r.FilePath(fields["token_file"])
	for item := range r.List(fields["groups"]) {
		access.Groups = append(access.Groups, r.Text(item))
	}
	if f.Present() && access.TokenFile == "" && len(access.Groups) == 0 {
		r.Reject(f, "it names nobody; add token_file or groups, or remove the key to admit those whom serve's flags admit")
	}
}

func readRecord(r *syntax.Reader, f syntax.Field, into *policy.Settings) {
	pictures := r.Section(f, "pictures")["pictures"]
	into.Record.Pictures = policy.Pictures(r.Choice(pictures, string(policy.PicturesOfActions), string(policy.PicturesOfCommits), string(policy.NoPictures)))
}
