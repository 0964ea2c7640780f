package drive

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sallyport/internal/guard/placeholders"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

var (
	signInWords = regexp.MustCompile(`(?i)^\W*(sign ?-?(in|on)|log ?-?(in|on)|next|continue|submit)\W*$`)
)

// part is what an element could be in a sign-in.
type part struct {
	element  `json:"-"`
	Kind     string // password, line, button, or ""
	Named    bool   // a line that calls itself a user name
	Email    bool
	Submits  bool
	Together bool // in one form with the field that was found first
}

// SignIn types a secret's placeholders and presses the sign-in control, in one step or two.
func (b *Browser) SignIn(ctx context.Context, secret string) error {
	if !plaintext.IsName(secret, 128) {
		return errors.New("that is not the name of a secret; give the name that the policy's credentials list")
	}
	credential := placeholders.Credential{Name: secret}
	for step := range 2 {
		what := "sign in " + secret
		err := b.act(ctx, what, func(ctx context.Context) error { return b.signInStep(ctx, credential, step > 0) })
		if err != nil || b.sentPassword {
			return err
		}
	}
	return nil
}

func (b *Browser) signInStep(ctx context.Context, c placeholders.Credential, second bool) error {
	o, documents, err := b.readOutline(ctx, 1)
	if err != nil {
		return err
	}
	var parts []part
	for _, e := range o.Elements() {
		if slices.Contains([]string{"textbox", "combobox", "button"}, e.Locator.Role) || e.Secret {
			parts = append(parts, part{element: element{e}})
		}
	}
	for i := range parts {
		if err := parts[i].run(ctx, &parts[i], "signInPart", parts[i].Locator.Name); err != nil && !isTransient(err) {
			return err
		}
	}
	anchors, kind := only(parts, func(p part) bool { return p.Kind == "password" }), "password field"
	if b.sentPassword = len(anchors) > 0; !b.sentPassword && second {
		return errors.New("the user name was sent, but no password field followed; read the page")
	} else if !b.sentPassword {
		anchors, kind = only(parts, func(p part) bool { return p.Named }), "password or user field"
	}
	anchor, err := one(anchors, kind)
	if err != nil {
		return err
	}
	for i, p := range parts {
		if p.Frame.ID == anchor.Frame.ID && p.Kind != "" {
			if err := anchor.run(ctx, &parts[i].Together, "together", node(p.Backend)); err != nil && !isTransient(err) {
				return err
			}
		}
	}
	users, control, err := signInForm(only(parts, func(p part) bool { return p.Together }))
	if err != nil {
		return err
	}
	for _, user := range users {
		name := c.UserPlaceholders()[0]
		if user.Email {
			name = c.UserPlaceholders()[1]
		}
		if err := b.fill(ctx, b.tracking(user.element, documents), name, false); err != nil {
			return err
		}
	}
	if b.sentPassword {
		if err := b.fill(ctx, b.tracking(anchor.element, documents), c.PasswordPlaceholder(), false); err != nil {
			return err
		}
	}
	return b.click(ctx, b.tracking(control.element, documents))
}

// signInForm picks a form's user field, if it has one, and its control.
func signInForm(form []part) (users []part, control part, err error) {
	if users = only(form, func(p part) bool { return p.Named }); len(users) == 0 {
		password := slices.IndexFunc(form, func(p part) bool { return p.Kind == "password" })
		users = only(form[:max(password, 0)], func(p part) bool { return p.Kind == "line" })
	}
	if len(users) > 1 {
		_, err = one(users, "user field")
		return nil, part{}, err
	}
	buttons := only(form, func(p part) bool { return p.Kind == "button" })
	controls := only(buttons, func(p part) bool { return signInWords.MatchString(p.Locator.Name) })
	if len(controls) == 0 {
		controls = buttons
	}
	if submitting := only(controls, func(p part) bool { return p.Submits }); len(submitting) > 0 {
		controls = submitting
	} else if len(controls) == 1 && !signInWords.MatchString(controls[0].Locator.Name) {
		controls = nil // It may as well be "Show password".
	}
	control, err = one(controls, "sign-in control")
	return users, control, err
}

func only(parts []part, keep func(part) bool) []part {
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !keep(p) })
}

func one(candidates []part, kind string) (part, error) {
	switch len(candidates) {
	case 0:
		return part{}, fmt.Errorf("the page shows no %s; open the sign-in page first", kind)
	case 1:
		return candidates[0], nil
	}
	return part{}, refuse(policy.ReasonAmbiguousElement,
		"Several elements could be the %s: %s. Type sallyport-NAME-user and sallyport-NAME-password yourself, and click the control.", kind, listed(candidates))
}
