package payload

import (
	"strings"
	"testing"
)

func TestTokensAndSecretsAreNarrow(t *testing.T) {
	for want, names := range map[[2]bool]string{
		{true, false}: "csrfmiddlewaretoken _csrf ?_xsrf authenticity_token sectok _wpnonce form[_token] __VIEWSTATE javax.faces.ViewState g-recaptcha-response h-captcha-response",
		{false, true}: "password user[password][first] newPassword2 pwd pass ?api_key client_secret cvv2 card_pin Passwort пароль",
		{false, false}: "token payment_token payment_method_nonce announce csrf.amount amount\x00csrf captcha_enabled " +
			"passenger passport boarding_pass shipping secretary amount",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := [2]bool{IsToken(name), IsSecret(name)}; got != want {
				t.Errorf("%q: token and secret are %v, want %v", name, got, want)
			}
		}
	}
}
