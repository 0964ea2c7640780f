package console

import (
	"net/netip"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

func TestALinkSaysWhatBecameOfIt(t *testing.T) {
	f := newFixture(t)
	code := f.code(ana, false)
	signedIn := f.with().enter(code)
	f.code(ana, false) // A newer link does not wipe the memory of it.
	testenv.Contains(t, signedIn.want("bad_code", "POST /session", code), "already been used")
	signedIn.want("", "GET /session", "")

	brief := newFixture(t, func(s *Server) { s.codes.life = time.Nanosecond })
	testenv.Contains(t, brief.with().want("bad_code", "POST /session", brief.code(ana, false)), "This link has expired")
	testenv.Contains(t, brief.with().want("bad_code", "POST /session", code), "another console's")
}

func TestEndedPassesAreBounded(t *testing.T) {
	ps := logins{life: time.Hour, all: map[digest]*login{}}
	for i := range maxLogins {
		ps.all[digest{byte(i), byte(i >> 8)}] = &login{grant: grant{ana, roleViewer}, valid: t.Context()}
	}
	_, err := ps.add(&login{grant: grant{ana, roleViewer}})
	if err != nil || len(ps.all) > maxLogins {
		t.Errorf("%d logins are kept; %v", len(ps.all), err)
	}
}

func TestASignInEndsTheSessionThatItReplaces(t *testing.T) {
	f := newFixture(t)
	old, elsewhere := f.as(ana, false), f.as(ana, false)
	old.enter(f.code(ana, true)).want("", "GET /session", "")
	old.want("no_session", "GET /session", "")
	elsewhere.want("", "GET /session", "")
}

func TestLosingEveryRoleEndsTheSession(t *testing.T) {
	f := newFixture(t)
	f.Trust(&Proxy{From: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Secret: "the-proxys-secret",
		IdentityHeader: "X-Email", GroupsHeader: "X-Groups", Approvers: Members{Groups: []string{"finance"}}})
	bo := f.with(secretHeader, "the-proxys-secret", "X-Email", "bo@corp.test", "X-Groups", "finance").enter("{}")
	testenv.Contains(t, bo.want("", "GET /session", ""), `"sign_on":true`)
	bo.and("X-Groups", "alumni").want("not_admitted", "GET /questions", "")
	bo.want("no_session", "GET /session", "")
}
