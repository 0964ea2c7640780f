package flow

import (
	"fmt"
	"strings"
	"testing"
)

func page(address string, elements ...string) Page {
	p := Page{URL: "https://shop.test" + address}
	for _, e := range elements {
		role, name, _ := strings.Cut(e, " ")
		p.Elements = append(p.Elements, Target{Role: role, Name: name})
	}
	return p
}

func typing(field, text string) Step {
	return Step{Tool: "browser_type", Target: Target{Role: "textbox", Name: field}, Text: text}
}

func TestGoalsDifferOnlyInSubstance(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"File the claim", "  file  the\nCLAIM. ", true},
		{"caf\u00e9", "cafe\u0301", true},
		{"pay 28.45", "pay 284.5", false},
		{"add -5", "add 5", false},
	} {
		a, _ := ParseGoal(c.a)
		if b, err := ParseGoal(c.b); err != nil || (a == b) != c.same {
			t.Errorf("%q and %q: %v", a, b, err)
		}
	}
	for _, bad := range []string{"", " . ", strings.Repeat("a", maxGoal+1)} {
		if _, err := ParseGoal(bad); err == nil {
			t.Errorf("a goal of %d bytes passed", len(bad))
		}
	}
}

func TestAPageIsKnownByItsAddressAndShape(t *testing.T) {
	const search, home, cart = "searchbox Find", "link Home", "link Cart (3)"
	fingerprint := page("/orders/17?do=edit&v=2", search, home, cart, "link Teapot", "link Kettle").fingerprint()
	dialog := page("/orders/17?do=edit&v=2", search, home, cart)
	dialog.Dialog = true
	elsewhere := dialog
	elsewhere.Dialog, elsewhere.URL = false, "https://shop2.test/orders/17?do=edit&v=2"
	for _, c := range []struct {
		page Page
		want string
	}{
		{page("/orders/a81f?do=edit&v=3#top", search, home, "link Cart (12)", "link Spoon", "link Fork", "link Jug"), "<nil>"},
		{page("/orders/17?do=delete&v=2", search, home, cart), "address"},
		{page("/orders/17?do=edit&v=2#/bank", search, home, cart), "address"},
		{page("/login", search, home, cart), "address"},
		{elsewhere, "address"},
		{dialog, "dialog"},
		{page("/orders/17?do=edit&v=2", search, home, cart, "textbox User", "textbox Password"), "other fields"},
		{page("/orders/17?do=edit&v=2", search, "button Try again"), "other controls"},
	} {
		if got := fmt.Sprint(fingerprint.Confirm(c.page)); !strings.Contains(got, c.want) {
			t.Errorf("%v: %s, want %s", c.page, got, c.want)
		}
	}
}

func TestAFlowEndsBeforeASecret(t *testing.T) {
	open := func(path string) Step { return Step{Tool: "browser_open", URL: "https://shop.test" + path} }
	for _, c := range []struct {
		step Step
		want End
	}{
		{typing("Amount", "1,284.50"), ""},
		{typing("Postal code", "20095"), ""},
		{typing("Notes", strings.Repeat("Seen on 2026-03-04: all well. ", 2000)), ""},
		{open("/orders/17?sort=date"), ""},
		{typing("E-mail", "sallyport-shop-user@sealed.invalid"), SignIn},
		{open("/?u=sallyport%2Dshop%2Dpassword"), SignIn},
		{typing("Passwort", "hunter2"), Sensitive},
		{typing("6-digit code", "123456"), Sensitive},
		{typing("CVC", "123"), Sensitive},
		{typing("Notes", "use 4111 1111 1111 1111"), Sensitive},
		{typing("Notes", "DE89 3704 0044 0532 0130 00"), Sensitive},
		{typing("Notes", "see https://shop.test/?token=abc"), Sensitive},
		{typing("Notes", "0123456789abcdef0123"), Sensitive},
		{Step{Tool: "browser_click", Target: Target{Role: "radio", Name: "Visa 4111111111111111"}}, Sensitive},
		{open("/?access_token=abc"), Sensitive},
		{open("/?n=4111+1111+1111+1111"), Sensitive},
		{open("/reset/0123456789abcdef0123"), Sensitive},
	} {
		r := Record(page("/"))
		for _, step := range []Step{typing("Purpose", "Visit"), c.step, typing("Purpose", "Trip")} {
			r.Add(step, page("/"))
		}
		want := 1
		if c.want == "" {
			want = 3
		}
		if _, f := r.Flow(); f.End != c.want || len(f.Steps) != want {
			t.Errorf("%.80v: %d steps, ended by %q", c.step, len(f.Steps), f.End)
		}
	}
	if got := page("/a/0123456789abcdef?code=xyz&b=4111111111111111").fingerprint().Address; got != "https://shop.test/a/*?code=*&b=*" {
		t.Errorf("a fingerprint holds %s", got)
	}
}

func TestARecordingIsBounded(t *testing.T) {
	for text, want := range map[string]int{"a": maxSteps, strings.Repeat("a ", maxText/5): 2} {
		r := Record(page("/"))
		for range maxSteps + 1 {
			r.Add(typing("Notes", text), page("/"))
		}
		r.Stop(Asked)
		if _, f := r.Flow(); len(f.Steps) != want || f.End != TooLong {
			t.Errorf("%d steps, ended by %q", len(f.Steps), f.End)
		}
	}
}
