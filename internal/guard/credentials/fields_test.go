package credentials

import (
	"testing"

	"sallyport/internal/gate/dom"
	"sallyport/internal/guard/placeholders"
)

func TestOnlyAPasswordInputTakesASecret(t *testing.T) {
	c := placeholders.Credential{Name: "login", Host: "app.test", Password: "open sesame"}
	password := dom.Field{Name: "k", Type: "password", Secret: true, Value: c.PasswordPlaceholder()}
	hint := password
	hint.Type = "text"
	for i, fields := range [][]dom.Field{{password}, {hint}} {
		if _, found := findTyped(c, fields); found != (i == 0) {
			t.Errorf("%+v takes it: %v", fields, found)
		}
	}
}
