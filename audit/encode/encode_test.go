package encode

import (
	"encoding/json"
	"net/http"
	"reflect"
	"testing"

	"sallyport/audit"
)

func TestEveryFieldIsWrittenAsItsTagSays(t *testing.T) {
	full := audit.Event{
		Type: "a", Layer: "b", Verdict: "c", Reason: "d", Rule: `e"\`, Method: "f", URL: "g", Page: "h", Message: "é\n", Status: 200, Write: true,
		Header: http.Header{"Accept": {"i", "j"}},
		Detail: map[string]any{"a": []any{1, int64(-2), nil, []any{}, map[string]any{}}, "b": map[string]any{"c": false, "d": 0.5}, "e": uint64(3)},
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("give %s a value here", field.Name)
		}
	}
	for _, e := range []audit.Event{full, {}} {
		if want, _ := json.Marshal(e); string(Event(e)) != string(want) {
			t.Errorf("got  %s\nwant %s", Event(e), want)
		}
	}
}
