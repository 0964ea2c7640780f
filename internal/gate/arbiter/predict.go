package arbiter

import (
	"net/http"
	"net/url"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
	"sallyport/proxy"
)

// predict returns the request that a form or a link would make, with what the policy says of it.
func (a *Arbiter) predict(read dom.Reading) (_ *write, predicted bool) {
	method, address := read.Predicted()
	if method != http.MethodGet && method != http.MethodPost {
		return nil, false
	}
	r := &outgoing{Request: &proxy.Request{}, arbiter: a, pressed: method == http.MethodGet}
	r.Method, r.URL, r.Header = method, weburl.ParseOrEmpty(address), http.Header{"Sec-Fetch-Dest": {"document"}}
	if read.Form != nil {
		values := url.Values{}
		for _, entry := range read.Form.Entries {
			values.Add(entry.Name, entry.Value)
		}
		for _, file := range read.Attachments {
			values.Add(file.Field, "")
		}
		if method == http.MethodGet {
			r.URL.RawQuery = values.Encode()
		} else {
			r.Body = []byte(values.Encode())
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
	}
	facts := r.facts()
	facts.Content = new(payload.DecodeBytes(facts.Head(), r.Body))
	return newWrite(facts, a.config.Policy.JudgeRequest(facts)), true
}

// refusesForm is true for a form whose request no approval could let out.
func (a *Arbiter) refusesForm(read dom.Reading) bool {
	w, predicted := a.predict(read)
	return predicted && w.judged.Verdict == policy.Refuse && w.judged.Reason != policy.ReasonDryRun
}

// networkDecides is true for a form or link whose request is let out or refused whatever a person says now.
// Its press goes through with no permit.
func (a *Arbiter) networkDecides(read dom.Reading) bool {
	w, predicted := a.predict(read)
	if !predicted {
		return false
	}
	switch d := w.judged; d.Verdict {
	case policy.Allow:
		return !d.Write || !read.Supplied
	case policy.Ask:
		result, answered := a.Answers.of(w)
		return answered && !read.Supplied && (result.Outcome == approval.Approved || w.Method == http.MethodPost)
	default:
		return d.Reason != policy.ReasonDryRun && w.Method == http.MethodPost
	}
}
