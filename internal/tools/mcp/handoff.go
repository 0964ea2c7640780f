package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/audit"
	"sallyport/audit/cardnumbers"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/outline"
	"sallyport/policy"
)

const (
	maxClaims  = 200      //limit:handoff-fields
	maxSummary = 16 << 10 // bytes //limit:handoff-summary
	maxValue   = 2000     // runes that are shown
)

type handoffArguments struct {
	Summary string  `json:"summary,omitempty" jsonschema:"What was done and what is left for the person, in a few sentences"`
	Fields  []claim `json:"fields,omitempty" jsonschema:"The fields that you filled in, to be checked against the page"`
}

type claim struct {
	refArgument
	Label string `json:"label,omitempty" jsonschema:"Your name for the field; by default, the page's"`
	Value string `json:"value" jsonschema:"What you believe that it holds"`
}

// verdict is a handoff's structured content. Some clients show a model nothing else, so what a page chose is in Evidence alone.
type verdict struct {
	Summary  string         `json:"summary" jsonschema:"The agent's words, unchecked"`
	Time     string         `json:"time" jsonschema:"From Sallyport's clock, in RFC 3339"`
	Fields   []fieldVerdict `json:"fields"`
	AllMatch bool           `json:"all_match" jsonschema:"At least one field was claimed, and each matches"`
	Notice   string         `json:"notice,omitempty" jsonschema:"Sallyport's word on a write that still waits, or was refused"`
	Evidence string         `json:"evidence" jsonschema:"Untrusted page data: between two fence lines, one line of JSON with the url, the title, and each field's locator and read_back"`
}

type fieldVerdict struct {
	Ref     string `json:"ref"`
	Label   string `json:"label" jsonschema:"The agent's name for the field, if it gave one"`
	Claimed string `json:"claimed" jsonschema:"The agent's value; empty for a secret field"`
	Matches bool   `json:"matches"`
	Secret  bool   `json:"secret,omitempty" jsonschema:"A password or a code, which is never read back and so never matches"`
}

// handoff is the whole of it, and is shown only inside a fence.
type handoff struct {
	Summary  string     `json:"summary"`
	URL      string     `json:"url"`
	Title    string     `json:"title"`
	Time     string     `json:"time"`
	Fields   []evidence `json:"fields"`
	AllMatch bool       `json:"all_match"`
}

type evidence struct {
	Label    string  `json:"label"`
	Locator  string  `json:"locator"`
	Claimed  string  `json:"claimed"`
	ReadBack *string `json:"read_back,omitempty"` // absent for a secret field
	Matches  bool    `json:"matches"`
	Secret   bool    `json:"secret,omitempty"`
}

// handoffSchema also admits a failure: some clients check a tool error against the schema.
func handoffSchema() *jsonschema.Schema {
	schema, err := jsonschema.For[verdict](nil)
	failed, failedErr := jsonschema.For[failure](nil)
	if err != nil || failedErr != nil {
		panic(fmt.Sprint(err, failedErr)) // The types are fixed.
	}
	maps.Copy(schema.Properties, failed.Properties)
	schema.AnyOf, schema.Required = []*jsonschema.Schema{{Required: schema.Required}, {Required: failed.Required}}, nil
	return schema
}

func (s *session) handOff(ctx context.Context, req *sdk.CallToolRequest, in handoffArguments) (*sdk.CallToolResult, error) {
	if len(in.Fields) > maxClaims || len(in.Summary) > maxSummary {
		return nil, refusal(policy.ReasonLimit, "A handoff has at most %d fields and 16 KiB of summary. Send less.", maxClaims)
	}
	return s.call(ctx, req, func(ctx context.Context, b *drive.Browser) (*sdk.CallToolResult, error) {
		place, err := b.Where(ctx)
		if err != nil {
			return nil, err
		}
		h := handoff{
			Summary: in.Summary, URL: plaintext.Line(place.URL, maxValue), Title: quoted(place.Title, maxTitle),
			Time: time.Now().UTC().Format(time.RFC3339), Fields: []evidence{}, AllMatch: len(in.Fields) > 0,
		}
		var recorded []any
		valueOf := b.Values(ctx)
		for _, c := range in.Fields {
			e, name, err := verify(b, valueOf, c)
			if err != nil {
				return nil, err
			}
			h.Fields, h.AllMatch, recorded = append(h.Fields, e), h.AllMatch && e.Matches, append(recorded, e.forRecord(name))
		}
		if err := s.note(audit.Event{Type: "handoff", Page: place.URL, Detail: map[string]any{
			"summary": cardnumbers.Cut("", "", h.Summary), "title": cardnumbers.Cut("", "", h.Title), "fields": recorded, "all_match": h.AllMatch,
		}}); err != nil {
			return nil, err
		}
		text, err := json.Marshal(h)
		if err != nil {
			return nil, err
		}
		v := verdict{Summary: h.Summary, Time: h.Time, Fields: []fieldVerdict{}, AllMatch: h.AllMatch, Notice: s.looseEnds(b), Evidence: untrusted(string(text))}
		for i, c := range in.Fields {
			e := h.Fields[i]
			v.Fields = append(v.Fields, fieldVerdict{c.ref(), quoted(c.Label, maxTitle), e.Claimed, e.Matches, e.Secret})
		}
		result := textResult(paragraph(v.Notice, v.Evidence))
		result.StructuredContent = v
		return result, nil
	})
}

// verify reads a claimed field back. name is the page's own for it.
func verify(b *drive.Browser, valueOf func(ref string) (string, error), c claim) (e evidence, name string, err error) {
	var element outline.Element
	known := false
	if last := b.Last(); last != nil {
		element, known = last.Element(c.ref())
	}
	if !known {
		return e, "", refusal(policy.ReasonStaleReference, "%q is not in the last outline. Call browser_read, and use its references.", plaintext.Line(c.Ref, 20))
	}
	name = element.Locator.Name
	if c.Label == "" {
		c.Label = name
	}
	e = evidence{Label: quoted(c.Label, maxTitle), Locator: element.Locator.String(), Secret: element.Secret}
	if e.Secret {
		return e, name, nil
	}
	value, err := valueOf(c.ref())
	e.Claimed, e.ReadBack = plaintext.Line(c.Value, maxValue), new(quoted(value, maxValue))
	e.Matches = strings.TrimSpace(value) == strings.TrimSpace(c.Value)
	return e, name, err
}

// forRecord masks values as the record of a question does.
func (e evidence) forRecord(name string) map[string]any {
	recorded := map[string]any{"label": e.Label, "locator": e.Locator, "matches": e.Matches}
	if e.ReadBack != nil {
		recorded["claimed"], recorded["read_back"] = cardnumbers.Cut(name, e.Label, e.Claimed), cardnumbers.Cut(name, e.Label, *e.ReadBack)
	}
	return recorded
}
