package cardnumbers

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

func TestNumbersAreCutAndAmountsKept(t *testing.T) {
	for _, c := range [][3]string{
		{"Note", "pay 4111 1111 1111 1234 now, cvv: 123", "pay ****1234 now, cvv: ****"},
		{"Note", "3782-822463-10005 on 2026-12-25", "****0005 on 2026-12-25"},
		{"Note", "４１１１１１１１１１１１１２３４", "****１２３４"},
		{"Note", "to DE89 3704 0044 0532 0130 00 from me", "to ****3000 from me"},
		{"Note", "be68 5390 0754 7034 from NL91ABNA0417164300", "****7034 from ****4300"},
		{"Account number", "12345678", "****5678"}, {"routingNo", "021000021", "****0021"}, {"SSN", "078-05-1120", "****1120"},
		{"Kontonummer", "12.34.56.789", "****6789"}, {"银行卡号", "622202123", "****2123"}, {"Номер счёта", "40817810", "****7810"},
		{"CVV", "123", removed}, {"Security code", "1234", removed}, {"PIN", "", ""},
		{"Amount", "1,234,567.89"}, {"Amount", "12345678"}, {"Account balance", "1250000"}, {"Card expiry", "12/2028"}, {"Account", "Savings, $12,500.00"},
		{"Trip", "2026-12-25 2026-12-26"}, {"Card issued", "25.12.2026"}, {"Invoice", "INV-2026-00012"}, {"Shipping", "10115"}, {"Rate", "0.30000000000000004"},
	} {
		want := c[2]
		if want == "" {
			want = c[1]
		}
		if byLabel, byName := Cut(c[0], "", c[1]), Cut("", c[0], c[1]); byLabel != want || byName != want {
			t.Errorf("%s %q: got %q and %q, want %q", c[0], c[1], byLabel, byName, want)
		}
		for _, gap := range []int{reach - 8, reach, 2*reach - 8, 2 * reach, 3 * reach} {
			prose := ", " + strings.Repeat("é", gap/2) + ", "
			if got := Cut(c[0], "", prose+c[1]+prose+c[1]); got != prose+want+prose+want && got != removed {
				t.Errorf("%s %q amid prose: got %q", c[0], c[1], got)
			}
		}
	}
}

func TestNoCardNumberReachesTheRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.SliceOfN(rapid.StringMatching(`\d{4}`), 3, 3).Draw(t, "groups")
		card := strings.Join(append(groups, rapid.StringMatching(`\d{1,7}`).Draw(t, "last")), rapid.SampledFrom([]string{"", " ", "-", "\u00a0"}).Draw(t, "gap"))
		around := rapid.StringMatching(`[a-zA-Z ,.:#-]{0,6}`)
		if got := Cut("Note", "note", around.Draw(t, "before")+card+around.Draw(t, "after")); countDigits(got) > keptDigits {
			t.Fatalf("kept %q", got)
		}
	})
}
