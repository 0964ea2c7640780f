package payload

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sallyport/internal/gate/dom"
	_ "sallyport/internal/testenv/seeded"
)

func formOf(encoded string, changes ...func(*dom.Reading)) dom.Reading {
	read := dom.Reading{Form: &dom.Form{Action: "https://app.test/pay#top", Method: "POST"}}
	for e := range pairs(encoded) {
		read.Form.Entries = append(read.Form.Entries, e)
	}
	for _, change := range changes {
		change(&read)
	}
	return read
}

func scripted(name, value string) dom.Reading {
	return dom.Reading{Fields: []dom.Field{{Name: name, Value: value, Values: []string{value}, Type: "text"}}}
}

func submitter(name string) func(*dom.Reading) {
	return func(r *dom.Reading) { r.Form.Submitter = name }
}

func receipt(r *dom.Reading) {
	r.Attachments = []dom.Attachment{{Field: "f", Name: "r.pdf", Size: 3, SHA256: sum("PDF")}}
}

func TestMatchesTheFormAndNothingElse(t *testing.T) {
	long := strings.Repeat("line of é\n", 500_000)
	for name, c := range map[string]struct {
		read         dom.Reading
		same, differ []sent
	}{
		"plain": {formOf("amount=10.50&note=a%0Ab&csrf=1&go=Pay", submitter("go")), []sent{
			{body: "amount=10.50&note=a%0D%0Ab&csrf=1&go=Pay"}, {address: "//APP.test:443/pay", body: "note=a%0Ab&csrf=2&amount=10.50&g-recaptcha-response=x"},
			multi(part("amount", "10.50"), part("note", "a\r\nb")), js(`{"amount":10.5,"note":"a\nb"}`), {address: "?_csrf=1", body: "amount=10.50&note=a%0Ab"},
		}, []sent{
			{body: "amount=1050&note=a%0Ab"}, {body: "amount=10.50"}, {body: "amount=10.50&note=a%0Ab&to="}, {body: "amount=10.50&note=a%0Ab&amount=9"},
			{body: "amount=10.50&note=a%0Ab&go=Delete"}, {body: "amount=10.50&note=a%0Ab&_method=DELETE"}, {body: "amount=10.50&note=a%0Ab&amount[x][nonce]=1"},
			{body: "amount=10.50&note=a%0Ab&token=1"}, {body: "amount=10.50&note=a%0Ab&go.x=a"}, js(`{"amount":105,"note":"a\nb"}`),
			{address: "?amount=9", body: "amount=10.50&note=a%0Ab"}, {address: "?amount=10.50", body: "note=a%0Ab"},
			{address: "/pay/", body: "amount=10.50&note=a%0Ab"}, {address: "//app.test:8443/pay", body: "amount=10.50&note=a%0Ab"},
			{method: "PUT", body: "amount=10.50&note=a%0Ab"}, {header: "X-HTTP-Method-Override: DELETE", body: "amount=10.50&note=a%0Ab"},
			multi(part("amount", "10.50"), part("note", "a\nb"), filePart("f", "x", "")), multi(part("amount", "10.50"), part("note", "a\nb"), filePart("note", "", "")),
		}},
		"last wins":  {formOf("u[ok]=0&u[ok]=1"), []sent{{body: "u[ok]=0&u[ok]=1"}, js(`{"u":{"ok":[0,1]}}`)}, []sent{{body: "u[ok]=1&u[ok]=0"}}},
		"image":      {formOf("go.x=0&go.y=0", submitter("go")), []sent{{body: "go.x=12&go.y=7"}, {}}, []sent{{body: "x=1&y=2"}}},
		"bare image": {formOf("x=0&y=0"), []sent{{body: "x=12&y=7"}}, []sent{{body: "x=a&y=7"}}},
		"legacy": {formOf("a=é日"), []sent{{body: "a=%E9%26%2326085%3B"}, {body: "a=%26%23233%3B%93%FA"}, multi(part("a", "\xe9&#26085;"))},
			[]sent{{body: "a=%E8%26%2326085%3B"}, {kind: formType + "; charset=utf-8", body: "a=%E9%26%2326085%3B"}}},
		"named charset": {formOf("_charset_=UTF-8&a=да"), []sent{{body: "_charset_=KOI8-R&a=%C4%C1"}}, []sent{{body: "_charset_=KOI8-R&a=да"}}},
		"text/plain":    {formOf("a=1&b=2"), []sent{{kind: "text/plain", body: "a=1\r\nb=2\r\n"}}, []sent{{kind: "text/plain", body: "a=1\r\nb=3\r\n"}}},
		"long": {formOf("a=" + url.QueryEscape(long)), []sent{{body: "a=" + url.QueryEscape(strings.ReplaceAll(long, "\n", "\r\n"))}, multi(part("a", long))},
			[]sent{multi(part("a", long+"."))}},
		"file": {formOf("", receipt), []sent{multi(filePart("f", "r.pdf", "PDF"), filePart("g", "", "")), {body: "f=r.pdf"}}, []sent{
			multi(), multi(filePart("f", "r.pdf", "EXE")), multi(filePart("f", "s.pdf", "PDF")), multi(filePart("g", "r.pdf", "PDF")),
			multi(filePart("f", "r.pdf", "PDF"), filePart("f", "r.pdf", "PDF")), {body: "f=other"},
		}},
		"empty file input": {formOf("", func(r *dom.Reading) { r.Form.FileInputs = []string{"f"} }), []sent{{body: "f="}}, []sent{{body: "f=1"}, {body: "g="}}},
		"GET": {formOf("q=1", func(r *dom.Reading) { r.Form.Method, r.Form.Action = "GET", "https://app.test/pay?old=1" }),
			[]sent{{method: "GET", address: "?q=1"}}, []sent{{method: "GET", address: "?q=1&old=1"}, {address: "?q=1"}, {method: "GET", address: "?q=1", body: "q=2"}}},
	} {
		for want, requests := range map[bool][]sent{true: c.same, false: c.differ} {
			for _, s := range requests {
				if MatchesForm(c.read, s.request(), s.decode()) != want {
					t.Errorf("%s: %.200q should give %v", name, s, want)
				}
			}
		}
	}
}

func TestAnyFormMatchesItselfAndNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := url.Values(rapid.MapOfN(rapid.StringMatching(`[a-dé \[\]0]{1,4}`), rapid.SliceOfN(rapid.String(), 1, 2), 1, 5).Draw(t, "values"))
		read := formOf(values.Encode())
		matches := func() (encoded, inParts bool) {
			var parts []string
			for e := range pairs(values.Encode()) {
				parts = append(parts, part(e.Name, e.Value))
			}
			a, b := sent{body: values.Encode()}, multi(parts...)
			return MatchesForm(read, a.request(), a.decode()), MatchesForm(read, b.request(), b.decode())
		}
		if encoded, inParts := matches(); !encoded || !inParts {
			t.Fatalf("the form itself: %v, %v", encoded, inParts)
		}
		switch name := rapid.SampledFrom(read.Form.Entries).Draw(t, "entry").Name; rapid.IntRange(0, 2).Draw(t, "change") {
		case 0:
			values.Del(name)
		case 1:
			values.Add(name, "")
		default:
			values[name][0] += "0"
		}
		if encoded, inParts := matches(); encoded || inParts {
			t.Fatalf("a changed form: %v, %v", encoded, inParts)
		}
	})
}

func TestContradictsWhatWasShown(t *testing.T) {
	read := dom.Reading{
		Fields: []dom.Field{
			{Name: "expense[amount]", Value: "1,200.00"}, {Name: "approver_id", Value: "Dana", Values: []string{"7"}, Type: "select"},
			{Name: "urgent", Type: "checkbox", Value: "checked", Values: []string{"on"}}, {Name: "share", Type: "checkbox", Value: "unchecked"},
			{Name: "p", Value: "hunter2", Secret: true}, {Label: "Payee", Value: "Acme"}, {Name: "acct", Value: "00123"},
			{Name: "rows[0].n", Value: "1"}, {Name: "rows[1].n", Value: "2"},
		},
		Facts: []dom.Fact{{Label: "total", Value: "Total: $1,250.50", Matches: 1}},
	}
	receipt(&read)
	for want, requests := range map[bool][]sent{
		false: {
			{}, js(`{"amount":1200,"approverId":7,"urgent":true,"share":false,"p":"5f4d","payee":" acme","total":1250.5,"other":1}`),
			{body: "APPROVER-ID=Dana&amount=%241200"}, js(`{"rows":[{"n":1},{"n":2}]}`), multi(filePart("upload", "blob", "PDF")),
			{method: "PUT", kind: "application/pdf", body: "PDF"}, js(`{"query":"mutation {pay(amount: 1200)}"}`),
		},
		true: {
			js(`{"a":{"amount":12000}}`), js(`{"amount":1200,"amount":1}`), js(`{"amount":[1200,1]}`), js(`{"amount":-1200}`), js(`{"amount":"1.200"}`),
			js(`{"amount":"1200e3"}`), js(`{"approverId":8}`), js(`{"urgent":false}`), js(`{"share":1}`), js(`{"payee":"Evil"}`), js(`{"total":1250}`),
			js(`{"acct":123}`), js(`{"rows":[{"n":2},{"n":1}]}`), {address: "?amount=1"}, {kind: "text/plain", body: `{"amount":1}`},
			{body: "data=" + url.QueryEscape(`{"amount":1}`)}, {kind: "text/xml", body: "<amount>1</amount>"}, multi(filePart("f", "r.pdf", "EXE")),
			js(`{"query":"mutation {pay(input: {amount: 1})}"}`), js(`{"query":"mutation($x: Int) {pay(amount: $x)}","variables":{"x":1}}`),
		},
	} {
		for _, s := range requests {
			if Contradicts(read, s.decode()) != want {
				t.Errorf("%q should give %v", s, want)
			}
		}
	}
	if Contradicts(dom.Reading{}, sent{kind: "application/grpc", body: "\x00\x01"}.decode()) {
		t.Error("a body contradicts a button that showed nothing")
	}
}

func TestReformatted(t *testing.T) {
	for pair, want := range map[string]bool{
		"100|100.00": true, " a  b|a b": true, "1.200,50 €|1200.5": true, "1 200|1200": true, "12,5|12.50": true, "1,20,000|120000": true,
		"USD 5|5": true, "-$5|-5": true, "(555) 123-4567|5551234567": true, "0,500|0.5": true,
		"100|1000": false, "1.200|1200": false, "$5|€5": false, "5|-5": false, ".5|5": false, "007|7": false, "5k|5": false, "a|A": false,
		"12345678901234567890|12345678901234567891": false, "1 2|12": false, "user1|1": false, "|0": false,
	} {
		if a, b, _ := strings.Cut(pair, "|"); reformatted(a, b) != want || reformatted(b, a) != want {
			t.Errorf("%s should give %v", pair, want)
		}
	}
}

func TestAnApprovalIsBoundToTheReading(t *testing.T) {
	fresh := func() dom.Reading {
		return formOf("amount=100&csrf=1&p=1", receipt, func(r *dom.Reading) {
			r.Fields = append(scripted("amount", "100").Fields, dom.Field{Name: "p", Value: "1", Secret: true})
			r.Facts = []dom.Fact{{Label: "total", Value: "$100", Matches: 1}}
		})
	}
	type change = func(*dom.Reading)
	for want, changes := range map[[2]bool][]change{
		{true, true}: {
			func(r *dom.Reading) {
				r.Title, r.Problems, r.Peers = "x", []dom.Problem{{}}, []dom.Control{{}}
			},
			func(r *dom.Reading) { r.Form.Entries[1].Value = "2" }, func(r *dom.Reading) { r.Form.Entries = slices.Delete(r.Form.Entries, 1, 2) },
		},
		{false, true}: {
			func(r *dom.Reading) { r.Fields[0].Value, r.Form.Entries[0].Value = "100.00", "100.00" }, func(r *dom.Reading) { r.Control.Context = "x" },
		},
		{false, false}: {
			func(r *dom.Reading) { r.Page = "x" }, func(r *dom.Reading) { r.URL = "x" }, func(r *dom.Reading) { r.Document = "x" },
			func(r *dom.Reading) { r.Element++ }, func(r *dom.Reading) { r.Supplied = true }, func(r *dom.Reading) { r.Control.Name = "x" },
			func(r *dom.Reading) { r.Control.Href = "x" }, func(r *dom.Reading) { r.Form.Action = "x" }, func(r *dom.Reading) { r.Form = nil },
			func(r *dom.Reading) { r.Form.Entries[0].Value = "1000" }, func(r *dom.Reading) { r.Fields[0].Values[0] = "9" },
			func(r *dom.Reading) { r.Fields[1].Value = "1.0" }, func(r *dom.Reading) { r.Attachments[0].SHA256 = "x" },
			func(r *dom.Reading) { r.Facts[0].Value = "€100" }, func(r *dom.Reading) { r.Facts[0].Matches++ },
		},
	} {
		for i, apply := range changes {
			before, after := fresh(), fresh()
			apply(&after)
			if got := [2]bool{ReadingFingerprint(before) == ReadingFingerprint(after), SameValues(before, after)}; got != want {
				t.Errorf("change %d: got %v, want %v", i, got, want)
			}
		}
	}
}

func TestWhatIsTooDeepOrLongToCompareContradicts(t *testing.T) {
	read, escaped := scripted("amount", "5"), strings.NewReplacer(`\`, `\u005c`, `"`, `\u0022`)
	body := `{"amount":5}`
	for level := range 8 {
		if got := Contradicts(read, js(body).decode()); got != (level > 5) {
			t.Errorf("JSON in a string, %d levels deep: %v", level, got)
		}
		body = `{"data":"` + escaped.Replace(body) + `"}`
	}
	for fields, want := range map[int]bool{100: false, maxGraphQLTokens: true} {
		if got := Contradicts(read, js(`{"query":"mutation {`+strings.Repeat("a ", fields)+`pay(amount: 5)}"}`).decode()); got != want {
			t.Errorf("a document of %d fields: %v", fields, got)
		}
	}
}
