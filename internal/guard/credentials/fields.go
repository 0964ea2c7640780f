package credentials

import (
	"regexp"
	"slices"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/placeholders"
)

var userWords = regexp.MustCompile(`(?i)user|log-?in|logon|e-?mail|account|identi|benutzer|usuario|utilisateur|用户|账号|ユーザー|логин`)

// typedFields is where a page holds a credential's placeholders: in its user field, its password field, or both.
type typedFields struct {
	placeholders.Credential
	UserField, PasswordField *dom.Field
}

// findTyped looks for the placeholders among a page's fields. One in any other field does not count.
func findTyped(c placeholders.Credential, fields []dom.Field) (t typedFields, found bool) {
	t.Credential = c
	password := slices.IndexFunc(fields, func(f dom.Field) bool { return f.Type == "password" && f.Value == c.PasswordPlaceholder() })
	if password >= 0 {
		t.PasswordField = new(fields[password])
	}
	takesName := func(f dom.Field) bool {
		return !f.Secret && slices.Contains([]string{"text", "email", "tel"}, f.Type)
	}
	holdsUser := func(f dom.Field) bool { return takesName(f) && t.isUser(f.Value) }
	user := slices.IndexFunc(fields, func(f dom.Field) bool {
		return holdsUser(f) && (f.Type == "email" || userWords.MatchString(f.Name+" "+f.Label))
	})
	if before := fields[:max(password, 0)]; user < 0 {
		// Whatever its name, the only line above a password is the user's.
		if i := slices.IndexFunc(before, takesName); i >= 0 && holdsUser(before[i]) && !slices.ContainsFunc(before[i+1:], takesName) {
			user = i
		}
	}
	// A comment form asks for an address too.
	isMessage := password < 0 && slices.ContainsFunc(fields, func(f dom.Field) bool {
		return f.Type == "contenteditable" || f.Type == "textarea" && !payload.IsToken(f.Name)
	})
	if user >= 0 && !isMessage {
		t.UserField = new(fields[user])
	}
	return t, t.UserField != nil || t.PasswordField != nil
}

func (t typedFields) isUser(value string) bool {
	return t.User != "" && slices.Contains(t.UserPlaceholders(), value)
}

// slotsIn finds the entries that carry the page's user and password fields, at most one of each.
// A script may rename them, so for a script's request a name that says what it holds will do.
func (t typedFields) slotsIn(entries []dom.Entry, scripted bool) []arbiter.Slot {
	var slots []arbiter.Slot
	isPassword := func(value string) bool { return value == t.PasswordPlaceholder() }
	password := -1
	if t.PasswordField != nil {
		password = carrier(entries, t.PasswordField, isPassword, func(name string) bool { return scripted && payload.IsSecret(name) })
	}
	// A second step may repeat the user name of the first, which its page no longer shows.
	if t.UserField != nil || password >= 0 {
		says := func(name string) bool { return (scripted || t.UserField == nil) && userWords.MatchString(name) }
		if user := carrier(entries, t.UserField, t.isUser, says); user >= 0 {
			slots = append(slots, arbiter.Slot{Index: user, Name: entries[user].Name})
		}
	}
	if password >= 0 {
		slots = append(slots, arbiter.Slot{Index: password, Name: entries[password].Name, Password: true})
	}
	return slots
}

// carrier returns the index of the one entry that stands for a field, or -1 if there is doubt.
func carrier(entries []dom.Entry, field *dom.Field, holds, says func(string) bool) int {
	for _, fits := range []func(string) bool{
		func(name string) bool { return field != nil && name == field.Name },
		func(name string) bool { return field != nil && dom.PageName(name) == field.Name },
		func(name string) bool { return field != nil && payload.SameName(name, field.Name) && says(name) },
		says,
	} {
		var found []int
		for i, e := range entries {
			if holds(e.Value) && fits(e.Name) {
				found = append(found, i)
			}
		}
		if len(found) > 1 {
			return -1
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return -1
}

func (t typedFields) valueFor(s arbiter.Slot) string {
	if s.Password {
		return t.Password
	}
	return t.User
}

func (t typedFields) secret(slots []arbiter.Slot) arbiter.Secret {
	return arbiter.Secret{Name: t.Name, Host: t.Host, Slots: slots, Value: t.valueFor}
}
