package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
)

func TestANoticeIsSignedAndHoldsNothingPrivate(t *testing.T) {
	plain, slack, unsigned := receive(t, status(204)), receive(t, status(200)), receive(t, status(200))
	keys := file(t, "\ufeff"+key("a")+"\r\n"+key("b")+"\r\n")
	r := newRig(t, fmt.Sprintf("notify:\n- {url_file: %s, secret_file: %s}\n- {url: %q, secret_file: %[2]s, format: slack}\n- {url: %[4]q, format: slack}",
		file(t, " "+plain.URL+secretPath+"\n"), keys, slack.URL, unsigned.URL))
	r.show(question("q1"))
	expect(t, await(t, &r.results, 3), delivered, delivered, delivered)

	for _, got := range []arrival{plain.got.All()[0], slack.got.All()[0]} {
		for fill, good := range map[string]bool{"a": true, "b": true, "c": false} {
			verifier, err := standard.NewWebhook(key(fill))
			testenv.Check(t, err)
			if err := verifier.Verify(got.body, got.header); (err == nil) != good {
				t.Errorf("key %s: %v", fill, err)
			}
		}
		testenv.Contains(t, string(got.body), "https://console.test/questions/q1", "r1", "shop.test:8443", "05:11:07")
		if strings.Contains(fmt.Sprint(got.header, string(got.body)), "PRIVATE") {
			t.Errorf("private text left: %s", got.body)
		}
	}
	expect(t, []string{string(plain.got.All()[0].body)}, `{"type":"question.opened","version":1,"timestamp":"2026-03-04T05:06:07Z","data":{"question":"q1",`+
		`"run":"r1","policy":"shop","kind":"press","site":"shop.test:8443","expires":"2026-03-04T05:11:07Z","link":"https://console.test/questions/q1"}}`)
	expect(t, unsigned.got.All()[0].header.Values("Webhook-Signature"))

	r.show(question("q1"), question("q2"))
	await(t, &r.results, 6)
	r.stop()
	if all := plain.got.All(); len(all) != 2 || all[0].header.Get("Webhook-Id") == all[1].header.Get("Webhook-Id") {
		t.Errorf("two questions gave %v", all)
	}
}

func TestOnlyAHostPassesAsTheSite(t *testing.T) {
	for _, c := range []struct{ kind, site, want string }{
		{approval.KindPress, "app.shop.test", "app.shop.test"},
		{approval.KindRequest, "[fd00::5]:8443", "[fd00::5]:8443"},
		{approval.KindExfiltration, "salary-90000.shop.test:8443", "shop.test"},
		{approval.KindExfiltration, "192.0.2.1", "192.0.2.1"},
		{approval.KindPress, "a blank page", ""},
		{approval.KindPress, "shop.test/?code=1", ""},
		{approval.KindPress, "user:password@shop.test", ""},
		{approval.KindPress, "shop.test\n", ""},
		{approval.KindPress, strings.Repeat("a", 254), ""},
	} {
		if got := site(approval.Question{Kind: c.kind, Site: c.site}); got != c.want {
			t.Errorf("%s on %q: got %q, want %q", c.kind, c.site, got, c.want)
		}
	}
}

func TestPageTextCannotMentionLinkOrFormatInSlack(t *testing.T) {
	for _, site := range []string{"<!channel>", "@here", "<https://x.test|OK>", "*bold*", "`code`", ":smile:", "_slanted_", "linked.test"} {
		q := question("q1")
		q.Site = site
		data, err := json.Marshal(newEvent(q, "<!here>&co", "").Data.forSlack())
		testenv.Check(t, err)
		type text struct{ Type, Text string }
		var message struct {
			Text   string
			Blocks []struct {
				Text   text
				Fields []text
			}
		}
		testenv.Check(t, json.Unmarshal(data, &message))
		testenv.Contains(t, message.Text, "&lt;!here&gt;&amp;co", "sallyport questions")
		texts := []text{{"mrkdwn", message.Text}}
		for _, block := range message.Blocks {
			texts = append(append(texts, block.Text), block.Fields...)
		}
		for _, text := range texts {
			if strings.ContainsAny(text.Text, "<>@") || text.Type != "plain_text" && strings.Contains(text.Text, site) {
				t.Errorf("%q gave %+v", site, text)
			}
		}
	}
}
