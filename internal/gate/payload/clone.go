package payload

import (
	"net/http"
	"slices"
)

// Clone returns a payload of which no change can reach p.
func (p *Payload) Clone() *Payload {
	c := *p
	c.Fields, c.Headers, c.Attachments = slices.Clone(p.Fields), slices.Clone(p.Headers), slices.Clone(p.Attachments)
	c.Operations, c.SpelledOut = slices.Clone(p.Operations), slices.Clone(p.SpelledOut)
	for i, o := range c.Operations {
		c.Operations[i].GraphQL = slices.Clone(o.GraphQL)
	}
	return &c
}

// Clone returns a pattern of which no change can reach p.
func (p Pattern) Clone() Pattern {
	return Pattern{slices.Clone(p.GraphQL), http.Header(p.Headers).Clone(), http.Header(p.Fields).Clone(), slices.Clone(p.Free)}
}
