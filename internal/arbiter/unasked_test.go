package arbiter

import (
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/policy"
)

func TestAnUnaskedWritesFieldsAreRecordedMaskedAndBounded(t *testing.T) {
	r := newRig(t, "commits: {mode: allow}")
	r.SecretsRead("login", []string{"open sesame"})
	write := request("POST", "https://app.test/save")
	write.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	write.Body = []byte("item=green+tea&password=canary&k=open+sesame&b=b3BlbiBzZXNhbWU%3D&card=4111+1111+1111+1111" +
		strings.Repeat("&note="+strings.Repeat("so+", 500), 100))
	if d := r.Decide(t.Context(), write); d.Verdict != policy.Allow {
		t.Fatalf("%+v", d)
	}
	stored := testenv.ReadFile(t, r.record)
	testenv.Contains(t, stored, `{"label":"item","value":"green tea"}`, "more are not kept")
	for _, secret := range []string{"canary", "sesame", "b3BlbiBz", "4111"} {
		if strings.Contains(stored[strings.Index(stored, `"fields"`):], secret) {
			t.Errorf("the record has %q", secret)
		}
	}
	if len(stored) > 2*maxUnaskedBytes {
		t.Errorf("the line has %d bytes", len(stored))
	}
}
