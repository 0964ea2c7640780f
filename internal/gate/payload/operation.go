package payload

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
)

const (
	// MaxBatch is the most parts that a batch is split into. A longer one is one operation.
	MaxBatch     = 1000
	numberedName = QueryPrefix + "(number)"
)

var (
	batchIndex = regexp.MustCompile(`^\[\d+\]\.`)
	innerIndex = regexp.MustCompile(`(.)\[\d+\]`)
	fileType   = regexp.MustCompile(`(?i)^((image|audio|video|font)/|application/(pdf|zip|vnd\.(openxml|oasis|ms-)))`)
	// In gRPC the path picks the function.
	bytesType = regexp.MustCompile(`(?i)^application/(grpc|(offset\+)?octet-stream)`)
)

// Operation is one call of one function: a request, a message, or one part of a batch.
type Operation struct {
	Path    string   // as sent; in a tRPC batch, with the part's own procedure
	GraphQL []string // "mutation pay" for each root field, or "persisted HASH"

	header    http.Header
	selectors []dom.Entry // headers
	fields    []dom.Entry // of the query and the body, with JSON inside a value laid out too
	form      bool        // the body is not JSON
	opaque    bool        // a server may find more in it than fields has
}

// Paths lists the paths that an address calls: one, or one for each procedure of a tRPC batch.
func Paths(u *url.URL) []string {
	path := pathOf(u)
	last := strings.LastIndexByte(path, '/') + 1
	if !strings.Contains(u.RawQuery, "batch") || !u.Query().Has("batch") {
		return []string{path}
	}
	var paths []string
	for procedure := range strings.SplitSeq(strings.NewReplacer("%2C", ",", "%2c", ",").Replace(path[last:]), ",") {
		paths = append(paths, path[:last]+procedure)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// readOperations splits the request into its calls.
func (p *Payload) readOperations(u *url.URL) {
	shared := Operation{header: p.header, selectors: p.selectors, form: p.format != jsonText}
	for _, e := range p.parameters()[:len(p.query)] {
		if isDigits(e.Name[len(QueryPrefix):]) { // It only defeats caches.
			e.Name = numberedName
		}
		shared.fields = append(shared.fields, e)
	}
	parts := [][]dom.Entry{p.parameters()[len(p.query):]}
	switch {
	case p.format == unreadable && p.isFile():
		parts[0] = []dom.Entry{{Name: WholeBody}}
	case p.Partial || p.oddQuery || slices.ContainsFunc(parts[0], func(e dom.Entry) bool { return strings.HasPrefix(e.Name, QueryPrefix) }):
		shared.opaque, parts[0] = true, []dom.Entry{{Name: WholeBody, Value: p.content + p.rawQuery}}
	case p.format == jsonText:
		parts = splitBatch(parts[0])
	}
	paths := Paths(u)
	if len(paths)*len(parts)*(1+len(shared.fields)) > MaxFields {
		shared.opaque, shared.fields, parts = true, nil, [][]dom.Entry{{{Name: WholeBody, Value: p.content + p.rawQuery}}}
	}
	for _, part := range parts {
		o := shared
		o.fields = slices.Concat(shared.fields, part)
		for _, a := range p.Attachments {
			o.fields = append(o.fields, dom.Entry{Name: a.Field})
		}
		p.layOut(&o)
		p.nameGraphQL(&o)
		for _, o.Path = range paths {
			p.Operations = append(p.Operations, o)
		}
	}
}

// isFile is true for a body of a type in which no server looks for a function's name.
func (p *Payload) isFile() bool {
	kind := strings.Join(p.header.Values("Content-Type"), ",")
	return p.method != Message && !MayOverride(Head{Method: http.MethodPost, Header: p.header}) && (fileType.MatchString(kind) || bytesType.MatchString(kind))
}

// splitBatch takes a list of objects apart, and leaves any other JSON whole.
func splitBatch(fields []dom.Entry) (parts [][]dom.Entry) {
	last := ""
	for _, e := range fields {
		index := batchIndex.FindString(e.Name)
		if index == "" || len(parts) > MaxBatch {
			return [][]dom.Entry{fields}
		}
		if index != last {
			parts, last = append(parts, nil), index
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], dom.Entry{Name: e.Name[len(index):], Value: e.Value})
	}
	if len(parts) == 0 {
		return [][]dom.Entry{nil}
	}
	return parts
}

// layOut replaces each value that is itself JSON by its fields, and drops the numbers of items.
func (p *Payload) layOut(o *Operation) {
	var fields []dom.Entry
	for _, e := range o.fields {
		inner := Payload{}
		if len(namedSegments(e.Name)) == 1 && p.laidOut < MaxFields && IsJSON(e.Value) {
			inner.readJSON(e.Value)
			p.laidOut += len(inner.body)
		}
		if len(inner.body) == 0 || inner.Partial {
			fields = append(fields, e)
			continue
		}
		for _, child := range inner.body {
			if !strings.HasPrefix(child.Name, "[") {
				child.Name = "." + child.Name
			}
			fields = append(fields, dom.Entry{Name: e.Name + child.Name, Value: child.Value})
		}
	}
	for i := range fields {
		if name := fields[i].Name; strings.Contains(name, "[") {
			fields[i].Name = innerIndex.ReplaceAllString(name, "$1[]")
		}
	}
	o.fields = fields
}
