package methods

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// The table was read against this Chromium's protocol. Later ones may add methods, which are refused.
const reviewedUpTo = 162

func TestMain(m *testing.M) { testenv.Main(m) }

func TestEachMethodHasOneKnownClass(t *testing.T) {
	listed := 0
	for line := range strings.Lines(source) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			listed += len(words) - 2
			if !slices.Contains([]Class{Pass, Judge, Ignore, Refuse}, Class(words[0])) {
				t.Errorf("no such class: %s", line)
			}
		}
	}
	if listed != len(All()) {
		t.Errorf("%d methods are listed, and only %d differ", listed, len(All()))
	}
}

func TestEveryMethodOfCdprotoIsClassified(t *testing.T) {
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/chromedp/cdproto").Output()
	if err != nil {
		t.Fatal(err)
	}
	constants, err := exec.Command("grep", "-rhE", `^\s+Command[A-Za-z0-9]+ += "`, strings.TrimSpace(string(folder))).Output()
	found := regexp.MustCompile(`"(\w+\.\w+)"`).FindAllStringSubmatch(string(constants), -1)
	if err != nil || len(found) < 500 {
		t.Fatalf("found %d methods: %v", len(found), err)
	}
	for _, match := range found {
		if Of(match[1]) == Unknown {
			t.Errorf("%s is not in methods.txt", match[1])
		}
	}
}

func TestEveryMethodOfTheInstalledBrowserIsClassified(t *testing.T) {
	browser := cdptest.StartPlain(t, testenv.HeadlessShell(t), "--remote-debugging-port=9222")
	product := cdptest.Field(browser.Must(t, "Browser.getVersion", nil), "product")
	major, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(product))
	response, err := http.Get("http://127.0.0.1:9222/json/protocol")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	var protocol struct {
		Domains []struct {
			Domain   string
			Commands []struct{ Name string }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&protocol); err != nil || len(protocol.Domains) < 40 {
		t.Fatalf("read %d domains: %v", len(protocol.Domains), err)
	}
	report := t.Errorf
	if major > reviewedUpTo {
		report = t.Logf
	}
	for _, domain := range protocol.Domains {
		for _, command := range domain.Commands {
			if method := domain.Domain + "." + command.Name; Of(method) == Unknown {
				report("%s of %s is not in methods.txt", method, product)
			}
		}
	}
}
