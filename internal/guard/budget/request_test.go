package budget

import "testing"

func TestAScriptNamesAnAddressOnlyInQuotes(t *testing.T) {
	for script, want := range map[string]bool{
		`fetch('/log', {method: 'POST'})`: true, `fetch(\"https://a.test/log/?x\")`: true, `fetch("log")`: true,
		`fetch('/page'); console.log(1)`: false, `fetch('/logo.png')`: false, `log`: false,
	} {
		if got := endsAddress([]byte(script), "log"); got != want {
			t.Errorf("%s: %v", script, got)
		}
	}
}
