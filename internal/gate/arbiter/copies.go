package arbiter

import (
	"slices"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Hooks get copies, so that no mistake in one can change what is judged, shown or permitted.

func cloneOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func cloneOperations(all []policy.Operation) []policy.Operation {
	all = slices.Clone(all)
	for i, o := range all {
		all[i].Methods, all[i].Pattern = slices.Clone(o.Methods), o.Clone()
	}
	return all
}

// cloneReading copies all that a question shows or a permit compares.
func cloneReading(r dom.Reading) dom.Reading {
	if r.Form = cloneOf(r.Form); r.Form != nil {
		r.Form.Entries, r.Form.FileInputs = slices.Clone(r.Form.Entries), slices.Clone(r.Form.FileInputs)
	}
	r.Fields, r.Attachments, r.Facts = slices.Clone(r.Fields), slices.Clone(r.Attachments), slices.Clone(r.Facts)
	r.Problems, r.Dialogs, r.Peers, r.Control.Near = slices.Clone(r.Problems), slices.Clone(r.Dialogs), slices.Clone(r.Peers), slices.Clone(r.Control.Near)
	for i, f := range r.Fields {
		r.Fields[i].Values = slices.Clone(f.Values)
	}
	return r
}

func clonePress(p pagestate.Press) pagestate.Press {
	p.Reading = cloneReading(p.Reading)
	return p
}

func cloneQuestion(q approval.Question) approval.Question {
	q.Control, q.Request, q.Held, q.Operations = cloneOf(q.Control), cloneOf(q.Request), slices.Clone(q.Held), slices.Clone(q.Operations)
	q.Fields, q.Attachments, q.Facts, q.Warnings = slices.Clone(q.Fields), slices.Clone(q.Attachments), slices.Clone(q.Facts), slices.Clone(q.Warnings)
	for i, f := range q.Fields {
		q.Fields[i].JSON = cloneOf(f.JSON)
	}
	for i, o := range q.Operations {
		q.Operations[i].Free = slices.Clone(o.Free)
	}
	return q
}
