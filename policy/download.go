package policy

import "net/url"

const assetsOnly = "%s is declared for assets only, so it cannot be opened as a page or a frame."

// JudgePage refuses to show what an assets host answers.
func (p *Policy) JudgePage(u *url.URL) Decision {
	if s, err := siteOf(u); err == nil && p.hosts.right(s) == assetsRight {
		return p.lacking(ReasonHostNotDeclared, s, readRight, assetsOnly)
	}
	return Decision{Verdict: Allow}
}
