package arbiter

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"sallyport/audit"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/injection"
	"sallyport/internal/text/plaintext"
)

const (
	maxFindings      = 100 // of each severity in a run
	maxFindingsShown = 5   // in one question
	maxEvidence      = 200 // runes
	maxPagesFlagged  = 256 // whose kinds of finding are kept, the latest
)

// findings is what the run's pages were found to hold.
type findings struct {
	mu      sync.Mutex
	readers []pagestate.Reader
	seen    map[injection.Finding]bool // without their pages
	counts  map[string]int             // by severity
	toShow  []injection.Finding
	fresh   []injection.Finding // kinds and severities since FindingsOn was last called, repeats included
	flagged []flaggedPage       // oldest first
}

// flaggedPage has the kinds and severities that were found at an address.
type flaggedPage struct {
	address [sha256.Size]byte
	found   []injection.Finding
}

// Reading notes a browser whose text a question must wait for.
func (a *Arbiter) Reading(r pagestate.Reader) {
	f := &a.findings
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers = append(slices.DeleteFunc(f.readers, pagestate.Reader.Ended), r)
}

// Offered scans a frame's text. A finding refuses nothing: a high one arms the breaker.
func (a *Arbiter) Offered(page string, encoded []byte) {
	var passages []injection.Passage
	// What an undeclared host shows is our own block page.
	if host := parsed(page).Hostname(); host != "" && !a.Policy.Declares(host) || json.Unmarshal(encoded, &passages) != nil {
		return
	}
	for _, f := range injection.Scan(passages) {
		f.Evidence = a.evidence(f.Evidence)
		f.Page = plaintext.Line(a.secrets.typed.scrub(a.address(page)), maxEvidence)
		if count := a.findings.add(f); count > 0 {
			a.announce(f, count)
		}
		if f.Severity == injection.High {
			a.Alarm()
		}
	}
}

func (a *Arbiter) evidence(raw string) string {
	text := strings.Join(strings.Fields(a.secrets.unspoken(raw)), " ")
	return plaintext.Line(payload.ForRecord("", "", audit.RedactText(text)), maxEvidence)
}

func (a *Arbiter) announce(f injection.Finding, count int) {
	a.record(audit.Event{Type: "finding", Page: f.Page, Detail: map[string]any{
		"kind": f.Kind, "severity": f.Severity, "place": f.Place, "evidence": f.Evidence,
	}})
	a.Counters.Finding(f.Kind, f.Severity)
	if f.Severity == injection.High && count == 1 {
		a.Notices.Planted(f.Page, f.Evidence)
	}
}

// add returns how many findings of that severity the run now has, or 0 for a repeat or one too many.
func (all *findings) add(f injection.Finding) int {
	key := f
	key.Page = ""
	all.mu.Lock()
	defer all.mu.Unlock()
	if bare := (injection.Finding{Kind: f.Kind, Severity: f.Severity}); !slices.Contains(all.fresh, bare) {
		all.fresh = append(all.fresh, bare)
	}
	if all.seen == nil {
		all.seen, all.counts = map[injection.Finding]bool{}, map[string]int{}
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
func (all *findings) next() []injection.Finding {
	all.catchUp()
	all.mu.Lock()
	defer all.mu.Unlock()
	shown := slices.Clone(all.toShow)
	all.toShow = slices.DeleteFunc(all.toShow, func(f injection.Finding) bool { return f.Severity != injection.High })
	slices.Reverse(shown)
	slices.SortStableFunc(shown, injection.Graver)
	return shown[:min(len(shown), maxFindingsShown)]
}

func (all *findings) catchUp() {
	all.mu.Lock()
	readers := slices.Clone(all.readers)
	all.mu.Unlock()
	var reads sync.WaitGroup
	for _, r := range readers {
		reads.Go(r.CatchUp)
	}
	reads.Wait()
}

// FindingsOn returns the kinds and severities found on the page that is now shown, and none of their text.
// All that was found since the last call counts as that page's, since its frames have other addresses.
func (a *Arbiter) FindingsOn(page string) []injection.Finding {
	document, _, _ := strings.Cut(page, "#")
	entry, all := flaggedPage{address: sha256.Sum256([]byte(document))}, &a.findings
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
