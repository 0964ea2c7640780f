package redact

import "testing"

func TestAFieldLosesItsCredentialsAndKeepsTheRest(t *testing.T) {
	for value, want := range map[string]string{
		`{"auth_token":"canary 1\"23","item":"tea"}`:         `{"auth_token":"REDACTED","item":"tea"}`,
		`[{"a": {"session" : {"id": "canary"}, "n": 2}}]`:    `[{"a": {"session" : "REDACTED", "n": 2}}]`,
		`{"tokens":["canary1"],"sig":123456789012}`:          `{"tokens":"REDACTED","sig":"REDACTED"}`,
		`{"item":"tea","token":"canary… (9 more bytes)`:      `{"item":"tea","token":"REDACTED"`,
		`{"inner":"{\"token\":\"canary123\"}"}`:              `{"inner":"{\"token\":"REDACTED"`,
		`Set {"apiKey": "canary123"} and restart`:            `Set {"apiKey": "REDACTED"} and restart`,
		`item=tea&user%5Bauth_token%5D=canary123&amount=100`: `item=tea&user%5Bauth_token%5D=REDACTED&amount=100`,
		`%7B%22token%22%3A%22canary123%22%7D`:                `{"token":"REDACTED"}`,
		`{"t":"eyJcanary0123456789"}`:                        `REDACTED`,

		`{"key":"a1b2c","code":"EUR","auth":null,"id":"0b9e4c1a-77aa-4c0e-9f11-5d2c7e8a9b10"}`: "",
		`item=green%20tea&code=EUR&country_code=DE-BERLIN`:                                     "",
		`100% of the "token" budget = unspent`:                                                 "",
	} {
		if want == "" {
			want = value
		}
		if got := Field("payload", value); got != want || Field("payload", got) != got {
			t.Errorf("%s gave %s, want %s, and the same again", value, got, want)
		}
	}
}

func TestAPasswordInJSONWithinAValueIsHidden(t *testing.T) {
	if got, want := Passwords(`{"user":"a", "password": "b\"c"}`, "*"), `{"user":"a", "password":"*"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
