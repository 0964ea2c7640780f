package payload

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
	"sallyport/internal/text/weburl"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// MatchesForm reports whether a request is the form that was read: its action,
// method, entries and attachments, and nothing else.
func MatchesForm(read dom.Reading, r Head, p Payload) bool {
	form := read.Form
	if form == nil || r.URL == nil || p.Partial || p.compressed || len(p.selectors) > 0 || r.Method != strings.ToUpper(form.Method) {
		return false
	}
	action, err := weburl.Parse(form.Action)
	if err != nil || hostOf(action) != hostOf(r.URL) || pathOf(action) != pathOf(r.URL) {
		return false
	}
	sent := p.body
	if r.Method == http.MethodGet {
		if sent = p.query; p.Size > 0 || p.oddQuery {
			return false
		}
	} else if action.RawQuery != r.URL.RawQuery && !p.hasQuery(read, action.RawQuery) {
		return false
	}
	return slices.ContainsFunc(p.encoders(), func(encode func(string) string) bool {
		if p.format == plainText {
			return len(sent) == 1 && lineEnds.Replace(sent[0].Value) == lineEnds.Replace(encode(asPlainText(form.Entries)))
		}
		c := comparison{read: read, encode: encode, format: p.format}
		return c.sameFiles(p) && c.sameEntries(sent)
	})
}

func (p Payload) hasQuery(read dom.Reading, encoded string) bool {
	var entries []dom.Entry
	for e := range pairs(encoded) {
		entries = append(entries, e)
	}
	c := comparison{read: read, encode: func(text string) string { return text }}
	return !p.oddQuery && maps.EqualFunc(c.byName(entries), c.byName(p.query), slices.Equal)
}

func asPlainText(entries []dom.Entry) string {
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(e.Name + "=" + e.Value + "\n")
	}
	return text.String()
}

// comparison compares a request with a form in one encoding.
type comparison struct {
	read   dom.Reading
	encode func(string) string
	format format
}

// key is the name under which a field is compared. JSON nests what a form writes as user[name] or tags[].
func (c comparison) key(name string) string {
	if c.format == jsonText {
		return strings.Join(namedSegments("."+name), ".")
	}
	return lineEnds.Replace(name)
}

// byName keeps the order of one name's values, since servers take the first or the last.
func (c comparison) byName(entries []dom.Entry) map[string][]string {
	own, typed := map[string]bool{"_method": true}, map[string]bool{}
	for _, e := range c.read.Form.Entries {
		own[e.Name] = true
	}
	for _, f := range c.read.Fields {
		typed[f.Name] = f.Type != "hidden" && f.Type != "textarea" // captchas answer in a textarea
	}
	values := map[string][]string{}
	for _, e := range entries {
		if !IsToken(e.Name) || typed[e.Name] || liesUnder(e.Name, own) {
			values[c.key(e.Name)] = append(values[c.key(e.Name)], lineEnds.Replace(e.Value))
		}
	}
	return values
}

// liesUnder holds for amount[nonce], with which a server may replace amount.
func liesUnder(name string, names map[string]bool) bool {
	for i, r := range name {
		if (r == '[' || r == '.') && names[name[:i]] {
			return true
		}
	}
	return false
}

func (c comparison) sameEntries(sent []dom.Entry) bool {
	encoded := make([]dom.Entry, len(c.read.Form.Entries))
	for i, e := range c.read.Form.Entries {
		encoded[i] = dom.Entry{Name: c.encode(e.Name), Value: c.encode(e.Value)}
	}
	want, got := c.byName(encoded), c.byName(sent)
	if submitter := c.key(c.encode(c.read.Form.Submitter)); submitter != "" && len(want[submitter]) == 1 && got[submitter] == nil {
		delete(want, submitter)
	}
	if charset := c.key(charsetField); len(want[charset]) == 1 && len(got[charset]) == 1 && charsetNamed(got[charset][0]) != nil {
		want[charset] = got[charset]
	}
	c.dropCoordinates(want, got)
	c.dropFileNames(want, got)
	return maps.EqualFunc(want, got, func(shown, sent []string) bool { return slices.EqualFunc(shown, sent, c.sameValue) })
}

func (c comparison) sameValue(shown, sent string) bool {
	if shown == sent || c.format != jsonText {
		return shown == sent
	}
	// A script that writes JSON gives checkboxes and numbers their types.
	return shown == "on" && sent == "true" || strings.Contains(shown, ".") && isDigits(strings.Replace(strings.TrimPrefix(shown, "-"), ".", "", 1)) &&
		strings.TrimSuffix(strings.TrimRight(shown, "0"), ".") == sent
}

// dropCoordinates leaves out where an image button was hit, which is not known until it is.
func (c comparison) dropCoordinates(want, got map[string][]string) {
	prefix := c.read.Form.Submitter
	if prefix != "" {
		prefix += "."
	} else if !slices.Equal(want["x"], []string{"0"}) || !slices.Equal(want["y"], []string{"0"}) {
		return
	}
	for _, name := range []string{prefix + "x", prefix + "y"} {
		key := c.key(c.encode(name))
		isField := slices.ContainsFunc(c.read.Fields, func(f dom.Field) bool { return f.Name == name })
		if !isField && (got[key] == nil || len(got[key]) == 1 && isDigits(strings.TrimPrefix(got[key][0], "-"))) {
			delete(want, key)
			delete(got, key)
		}
	}
}

// dropFileNames leaves out what stands for a file input where there is no room for a file: its name, or nothing.
func (c comparison) dropFileNames(want, got map[string][]string) {
	inputs := map[string][]string{}
	for _, f := range c.read.Fields {
		if f.Type == "file" {
			inputs[c.key(c.encode(f.Name))] = nil
		}
	}
	for _, name := range c.read.Form.FileInputs {
		inputs[c.key(c.encode(name))] = nil
	}
	for _, a := range c.read.Attachments {
		key := c.key(c.encode(a.Field))
		inputs[key] = append(inputs[key], c.encode(a.Name))
	}
	for key, names := range inputs {
		empty := !slices.ContainsFunc(got[key], func(value string) bool { return value != "" && value != "{}" })
		if want[key] == nil && (names == nil && empty || c.format != multipartForm && slices.Equal(names, got[key])) {
			delete(got, key)
		}
	}
}

func (c comparison) sameFiles(p Payload) bool {
	// A server may take an empty file for an empty value of a field.
	if slices.ContainsFunc(c.read.Form.Entries, func(e dom.Entry) bool { return e.Value != "" && slices.Contains(p.emptyFiles, e.Name) }) {
		return false
	}
	if c.format != multipartForm {
		return c.format != jsonText || len(c.read.Attachments) == 0
	}
	// A file input without a name is shown, but not sent.
	left := slices.DeleteFunc(slices.Clone(c.read.Attachments), func(a dom.Attachment) bool { return a.Field == "" })
	toText := p.textDecoder()
	for _, sent := range p.Attachments {
		i := slices.IndexFunc(left, func(a dom.Attachment) bool {
			return sameContent(a, sent) && toText(c.encode(a.Field)) == sent.Field && toText(c.encode(a.Name)) == sent.Name
		})
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0
}

// sameContent goes by size alone for a file that was too large to read in the page.
func sameContent(shown, sent dom.Attachment) bool {
	return shown.Size == sent.Size && (shown.SHA256 == "" || strings.EqualFold(shown.SHA256, sent.SHA256))
}
