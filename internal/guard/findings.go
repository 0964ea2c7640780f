package guard

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"sallyport/audit"
	"sallyport/audit/cardnumbers"
	"sallyport/audit/redact"
	"sallyport/internal/gate/approval"
	"sallyport/internal/guard/injection"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/record/journal"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	maxFindings      = 100 // of each severity in a run //limit:findings
	maxFindingsShown = 5   // in one question //limit:findings-shown
	maxEvidence      = 200 // runes
	maxPagesFlagged  = 256 // whose kinds of finding are kept, the latest
)

// Findings is what the run's pages were found to hold.
type Findings struct {
	policy   *policy.Policy
	journal  *journal.Journal
	counters Counters
	notices  Notices
	alarm    func()

	mu      sync.Mutex
	readers []pagewatch.Reader
	seen    map[approval.Finding]bool // without their pages
	counts  map[string]int            // by severity
	toShow  []approval.Finding
	fresh   []approval.Finding // kinds and severities since On was last called, repeats included
	flagged []flaggedPage      // oldest first
}

// flaggedPage has the kinds and severities that were found at an address.
type flaggedPage struct {
	address [sha256.Size]byte
	found   []approval.Finding
}

// Reading notes a browser whose text a question must wait for.
func (all *Findings) Reading(r pagewatch.Reader) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.readers = append(slices.DeleteFunc(all.readers, pagewatch.Reader.Ended), r)
}

// Offered scans a frame's text. A finding refuses nothing: a high one makes the exfiltration guard active.
func (all *Findings) Offered(page string, encoded []byte) {
	var passages []injection.Passage
	// What an undeclared host shows is our own block page.
	if host := weburl.ParseOrEmpty(page).Hostname(); host != "" && !all.policy.Declares(host) || json.Unmarshal(encoded, &passages) != nil {
		return
	}
	for _, f := range injection.Scan(passages) {
		f.Evidence = all.evidence(f.Evidence)
		f.Page = plaintext.Line(all.journal.MaskedAddress(page), maxEvidence)
		if count := all.add(f); count > 0 {
			all.announce(f, count)
		}
		if f.Severity == injection.High {
			all.alarm()
		}
	}
}

func (all *Findings) evidence(raw string) string {
	text := strings.Join(strings.Fields(all.journal.Masked(raw)), " ")
	return plaintext.Line(cardnumbers.Cut("", "", redact.Text(text)), maxEvidence)
}

func (all *Findings) announce(f approval.Finding, count int) {
	all.journal.Add(audit.Event{Type: "finding", Page: f.Page, Detail: map[string]any{
		"kind": f.Kind, "severity": f.Severity, "place": f.Place, "evidence": f.Evidence,
	}})
	all.counters.Finding(f.Kind, f.Severity)
	if f.Severity == injection.High && count == 1 {
		all.notices.Injection(f.Page, f.Evidence)
	}
}

// add returns how many findings of that severity the run now has, or 0 for a repeat or one too many.
func (all *Findings) add(f approval.Finding) int {
	key := f
	key.Page = ""
	all.mu.Lock()
	defer all.mu.Unlock()
	if bare := (approval.Finding{Kind: f.Kind, Severity: f.Severity}); !slices.Contains(all.fresh, bare) {
		all.fresh = append(all.fresh, bare)
	}
	if all.seen == nil {
		all.seen, all.counts = map[approval.Finding]bool{}, map[string]int{}
	}
	if all.seen[key] || all.counts[f.Severity] == maxFindings {
		return 0
	}
	all.seen[key], all.toShow = true, append(all.toShow, f)
	all.counts[f.Severity]++
	return all.counts[f.Severity]
}

// next returns the findings for a question: the gravest and latest of those since the last one.
// A high one stays for every question, since the agent may still be following it.
func (all *Findings) next() []approval.Finding {
	all.catchUp()
	all.mu.Lock()
	defer all.mu.Unlock()
	shown := slices.Clone(all.toShow)
	all.toShow = slices.DeleteFunc(all.toShow, func(f approval.Finding) bool { return f.Severity != injection.High })
	slices.Reverse(shown)
	slices.SortStableFunc(shown, injection.Graver)
	return shown[:min(len(shown), maxFindingsShown)]
}

func (all *Findings) catchUp() {
	all.mu.Lock()
	readers := slices.Clone(all.readers)
	all.mu.Unlock()
	var reads sync.WaitGroup
	for _, r := range readers {
		reads.Go(r.CatchUp)
	}
	reads.Wait()
}

// On returns the kinds and severities found on the page that is now shown, and none of their text.
// All that was found since the last call counts as that page's, since its frames have other addresses.
func (all *Findings) On(page string) []approval.Finding {
	document, _, _ := strings.Cut(page, "#")
	entry := flaggedPage{address: sha256.Sum256([]byte(document))}
	all.catchUp()
	all.mu.Lock()
	defer all.mu.Unlock()
	if at := slices.IndexFunc(all.flagged, func(p flaggedPage) bool { return p.address == entry.address }); at >= 0 {
		entry = all.flagged[at]
		all.flagged = slices.Delete(all.flagged, at, at+1)
	}
	for _, f := range all.fresh {
		if !slices.Contains(entry.found, f) {
			entry.found = append(entry.found, f)
		}
	}
	all.fresh = nil
	if len(entry.found) > 0 {
		all.flagged = append(all.flagged[max(0, len(all.flagged)+1-maxPagesFlagged):], entry)
	}
	return slices.Clone(entry.found)
}
