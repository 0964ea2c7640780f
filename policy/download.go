package policy

import "net/url"

const assetsOnly = "%s is declared for assets only, so it cannot be opened as a page or a frame."

// JudgePage refuses to show what an assets host answers. JudgeRequest allows a navigation to
// such a host if it may be for a download, so the caller must see that the answer is never shown.
func (p *Policy) JudgePage(u *url.URL) Decision {
	if s, err := siteOf(u); err == nil && p.hosts.right(s) == assetsRight {
		return p.lacking(ReasonHostNotDeclared, s, readRight, assetsOnly)
	}
	return Decision{Verdict: Allow}
}

func (p *Policy) fetchesDownload(r Request) bool {
	return p.JudgeDownload(r.URL).Verdict == Allow || p.JudgeDownload(r.RedirectedFrom).Verdict == Allow
}
