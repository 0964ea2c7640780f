package computeruse

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"

	"sallyport/internal/text/plaintext"
)

// object is a JSON object whose fields are taken one by one, so that those left over can be refused.
// A mistake goes to the plan, which keeps the first; the getter then returns a harmless value.
type object struct {
	plan   *plan
	fields map[string]json.RawMessage
}

func quote(s string) string { return strconv.Quote(plaintext.Line(s, 40)) }

// within hands raw to read as an object, and refuses any field that read leaves.
func (p *plan) within(what string, raw json.RawMessage, read func(*object)) {
	if p.err != nil {
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid(raw) {
		p.invalid("%s must be a JSON object", what)
		return
	}
	o := &object{plan: p, fields: map[string]json.RawMessage{}}
	for decoder.More() {
		token, _ := decoder.Token() // raw is valid
		name, _ := token.(string)
		var value json.RawMessage
		_ = decoder.Decode(&value)
		if _, twice := o.fields[name]; twice {
			p.invalid("%s is given twice", quote(name))
		}
		o.fields[name] = value
	}
	// The vendors' SDKs write an absent field as null.
	maps.DeleteFunc(o.fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	read(o)
	if len(o.fields) > 0 {
		p.invalid("%s has no field %s", what, quote(slices.Min(slices.Collect(maps.Keys(o.fields)))))
	}
}

func (o *object) has(name string) bool { return o.fields[name] != nil }

// skip takes fields that mean nothing to a browser, such as a call's id.
func (o *object) skip(names ...string) {
	for _, name := range names {
		delete(o.fields, name)
	}
}

func take[T any](o *object, name, kind string) (value T) {
	if !o.has(name) {
		o.plan.invalid("%s is missing", name)
	} else if json.Unmarshal(o.fields[name], &value) != nil {
		o.plan.invalid("%s must be %s", name, kind)
	}
	o.skip(name)
	return value
}

func (o *object) text(name string) string { return take[string](o, name, "a string") }

func (o *object) texts(name string) []string { return take[[]string](o, name, "a list of strings") }

func (o *object) list(name string) []json.RawMessage {
	return take[[]json.RawMessage](o, name, "a list")
}

func (o *object) child(name string, read func(*object)) {
	o.plan.within(name, take[json.RawMessage](o, name, "an object"), read)
}

// fixed takes a field that may be absent and otherwise has one value.
func (o *object) fixed(name, want string) {
	if o.has(name) && o.text(name) != want {
		o.plan.invalid("%s must be %q", name, want)
	}
}

func (o *object) flagOr(name string, absent bool) bool {
	if !o.has(name) {
		return absent
	}
	return take[bool](o, name, "true or false")
}

func (o *object) integer(name string, least, most int) int {
	return o.plan.whole(name, take[float64](o, name, "a number"), least, most)
}

func (o *object) integerOr(name string, least, most, absent int) int {
	if !o.has(name) {
		return absent
	}
	return o.integer(name, least, most)
}

// integers takes a list of exactly count numbers, none negative.
func (o *object) integers(name string, count int) []int {
	numbers, whole := take[[]*float64](o, name, "a list of numbers"), make([]int, count)
	if len(numbers) != count || slices.Contains(numbers, nil) {
		o.plan.invalid("%s must be a list of %d numbers", name, count)
		return whole
	}
	for i, number := range numbers {
		whole[i] = o.plan.whole(name, *number, 0, maxCoordinate)
	}
	return whole
}

// whole accepts 500.0 as well as 500, since Gemini's numbers pass through a protobuf double.
func (p *plan) whole(name string, number float64, least, most int) int {
	if number != math.Trunc(number) || number < float64(least) || number > float64(most) {
		p.invalid("%s must be a whole number from %d to %d", name, least, most)
		return least
	}
	return int(number)
}
