package notice

import (
	"log/slog"

	"sallyport/internal/text/plaintext"
)

// Injection says that a page tried to instruct the agent. It never waits for the writer.
func (p *Printer) Injection(page, evidence string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send(slog.LevelWarn,
		"a page seems to instruct the agent, so its addresses and typed text now wait for a person: "+plaintext.Line(page, maxWhat),
		"  it says: "+plaintext.Line(evidence, maxText))
}
