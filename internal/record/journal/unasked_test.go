package journal_test

import (
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/record/journal"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
)

func TestAnUnaskedWritesFieldsAreRecordedMaskedAndBounded(t *testing.T) {
	r := guardtest.New(t, "commits: {mode: allow}")
	r.Pages.SecretsRead("login", []string{"open sesame"})
	write := guardtest.Request("POST", "https://app.test/save")
	write.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	write.Body = []byte("item=green+tea&password=canary&k=open+sesame&b=b3BlbiBzZXNhbWU%3D&card=4111+1111+1111+1111" +
		strings.Repeat("&note="+strings.Repeat("so+", 500), 100))
	if d := r.Decide(t.Context(), write); d.Verdict != policy.Allow {
		t.Fatalf("%+v", d)
	}
	stored := testenv.ReadFile(t, r.RecordFile)
	testenv.Contains(t, stored, `{"label":"item","value":"green tea"}`, "more are not kept")
	for _, secret := range []string{"canary", "sesame", "b3BlbiBz", "4111"} {
		if strings.Contains(stored[strings.Index(stored, `"fields"`):], secret) {
			t.Errorf("the record has %q", secret)
		}
	}
	if len(stored) > 2*journal.MaxUnaskedBytes {
		t.Errorf("the line has %d bytes", len(stored))
	}
}

func TestNoLineKeepsACredentialThatAPageSent(t *testing.T) {
	for _, policy := range []string{"commits: {mode: allow}", "commits: {mode: ask}", "commits: {mode: refuse}"} {
		r := guardtest.New(t, policy)
		r.Pages.SecretsRead("login", []string{"open sesame"})
		r.Answer(t, guardtest.FormPost("https://app.test/save?code=canary1&X-Amz-Signature=canary2&state=canary3&page=seven",
			"SAMLResponse=PH9canary3Nh&code_verifier=dB4canary9CV&t=eyJcanary0123456789&action=4111111111111111&"+
				"invoice=INV-2027-000123-EU&at=2027-01-04T10:00:00Z&code=EUR"), guardtest.ApproveEndpoint)
		stored := r.Recorded(t)
		if strings.Contains(stored, "canary") || strings.Contains(stored, "41111111") {
			t.Errorf("under %s the record has a secret: %s", policy, stored)
		}
		if !strings.Contains(policy, "refuse") {
			testenv.Contains(t, stored, `"seven"`, `"INV-2027-000123-EU"`, `"2027-01-04T10:00:00Z"`, `"EUR"`)
		}
	}
}

func TestAnUnaskedBodyWithoutFieldsIsNotRecorded(t *testing.T) {
	r := guardtest.New(t, "commits: {mode: allow}")
	r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "<login><password>canary</password></login>", "Content-Type", "text/xml"), guardtest.ApproveEndpoint)
	if stored := r.Recorded(t); strings.Contains(stored, "canary") || !strings.Contains(stored, "42 bytes that are not fields") {
		t.Error(stored)
	}
}

func TestARuleIsRecordedOnlyIfItsOperationIs(t *testing.T) {
	for value, kept := range map[string]bool{"4111111111111111": false, "delete": true} {
		r := guardtest.New(t, "")
		r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "action="+value, "Sec-Fetch-Dest", "report"), guardtest.Decline)
		if stored := r.Recorded(t); strings.Contains(stored, value) != kept || strings.Contains(stored, "verdict: allow") != kept {
			t.Error(stored)
		}
	}
}

func TestOnlyAValueTypedWholeIsKeptUnderACredentialsName(t *testing.T) {
	for _, policy := range []string{"commits: {mode: allow}", "commits: {mode: ask}"} {
		r := guardtest.New(t, policy)
		for _, text := range []string{"100", "SUMMER-SALE", "ghp_canary0123456789"} {
			r.Pages.Typing(nil, text, false)
		}
		r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, url.Values{
			"amount": {"100"}, "promo_code": {"SUMMER-SALE"}, "note": {"ghp_canary0123456789"}, "SAMLResponse": {"PH9canary100Nh"},
			"payload": {`{"auth_token":"canary-in-json","item":"green tea"}`},
		}.Encode()), guardtest.ApproveEndpoint)
		stored := r.Recorded(t)
		if strings.Contains(stored, "canary") {
			t.Errorf("under %s the record has a secret: %s", policy, stored)
		}
		testenv.Contains(t, stored, `"100"`, `"SUMMER-SALE"`, "green tea")
	}
}
