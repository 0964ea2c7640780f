package hub

import (
	"cmp"
	"encoding/json"
	"time"
)

// element is a run, a question or whatever else a server lists. It stays opaque, so a new key needs no code here.
type element map[string]json.RawMessage

// field is the zero value for a key that is missing, or of another type.
func field[T any](e element, key string) (value T) {
	_ = json.Unmarshal(e[key], &value)
	return value
}

func (e element) id() string { return field[string](e, "id") }

// with returns a copy, since the original may be on its way to a reader.
func (e element) with(key, text string) element {
	changed := make(element, len(e)+1)
	for k, value := range e {
		changed[k] = value
	}
	changed[key], _ = json.Marshal(text) // A string always can be.
	return changed
}

func oldestRunFirst(x, y element) int { return cmp.Compare(x.id(), y.id()) }

// questionOrder is approval.Order.
func questionOrder(x, y element) int {
	switch background := field[bool](x, "background"); {
	case background == field[bool](y, "background"):
		return field[time.Time](x, "opened").Compare(field[time.Time](y, "opened"))
	case background:
		return 1
	}
	return -1
}
