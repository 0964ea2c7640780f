package learn

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/policy/spelling"
)

// hostPair is a crossing of private data that the exfiltration guard asked about.
type hostPair struct {
	from, to         string
	stands, declined bool
}

// pairsOf reads the hosts of an exfiltration question.
func pairsOf(event audit.Event) (pairs []hostPair) {
	sources, _ := event.Detail["from"].([]any)
	for _, source := range sources {
		if from, ok := source.(string); ok {
			pairs = append(pairs, hostPair{from: from, to: detail(event, "to")})
		}
	}
	return pairs
}

func (e *Evidence) noteCrossings(pairs []hostPair, outcome approval.Outcome, stands bool) {
	for _, asked := range pairs {
		first, second := min(asked.from, asked.to), max(asked.from, asked.to)
		pair := e.crossings.row(first+" "+second, maxEndpoints)
		if pair.to == "" || stands && !pair.stands {
			pair.from, pair.to = asked.from, asked.to
		}
		pair.stands, pair.declined = pair.stands || stands, pair.declined || outcome == approval.Declined
	}
}

// writeTogether ends the hosts section. A group works both ways, so one refusal between two hosts keeps it out of force.
func (e *Evidence) writeTogether(d *document, hosts hostLists) {
	declared := map[string]bool{} // A group takes no notice of schemes and ports.
	for site := range hosts.granted {
		authority := site[strings.LastIndexByte(site, '/')+1:]
		declared[(&url.URL{Host: authority}).Hostname()] = true
	}
	begun := false
	for _, key := range slices.Sorted(maps.Keys(e.crossings.rows)) {
		pair := e.crossings.rows[key]
		if !declared[pair.from] || !declared[pair.to] {
			continue
		}
		if !begun {
			d.comment("  ", "Private data may pass between the hosts of a group, both ways, with no question.")
			d.line("  together:")
			begun = true
		}
		what := "Asked about"
		if pair.declined {
			what = "Declined at least once"
		} else if pair.stands {
			what = "Approved for the rest of a run"
		}
		d.comment("  ", "%s: data from %s to %s.", what, pair.from, pair.to)
		d.entry(pair.stands && !pair.declined, "- "+spelling.Group(pair.from, pair.to))
	}
}
