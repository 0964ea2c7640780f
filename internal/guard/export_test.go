package guard

import "sallyport/internal/gate/approval"

const MaxFindings, MaxFindingsShown = maxFindings, maxFindingsShown

func (all *Findings) Next() []approval.Finding { return all.next() }
func (all *Findings) Seen() int                { return len(all.seen) }
