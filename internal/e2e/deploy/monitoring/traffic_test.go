package monitoring

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func shop(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	_, _ = io.WriteString(w, `<!doctype html><title>Shop</title><form method=post action=/order>
<button style="position:fixed;left:0;top:0;width:100px;height:100px">Pay now</button><input id=item name=item value=tea style="margin:120px"></form>`)
}

// pay presses the page's button. The press is held, so nothing waits for it.
func pay(page *cdptest.Session) { page.StartClick(50, 50) }

// orderTwice has one approval voided and one honoured, and one request refused.
func orderTwice(t *testing.T, serve *cdptest.Serve, browser *cdptest.Client, origin *testenv.Origin) {
	person := operator.At(t, serve.StateDir)
	page := browser.NewPage(t, "https://shop.test/")
	page.Eval(t, `fetch("https://elsewhere.test/").catch(() => {})`)
	pay(page)
	first := person.Await(nil)
	await(t, `sallyport_questions_open == 1`)
	page.Eval(t, `document.forms[0].item.value = "gold"`)
	if said := person.ApproveInVain(first.ID); !strings.Contains(said, "voided") {
		t.Fatalf("the approval was not voided: %s", said)
	}
	pay(browser.NewPage(t, "https://shop.test/again"))
	person.Approve(person.Await(func(q operator.Question) bool { return q.ID != first.ID }).ID)
	if order := origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Method == http.MethodPost }); string(order.Body) != "item=tea" {
		t.Errorf("the order was %q", order.Body)
	}
}

// killBelow ends those descendants of our own service whose command line matches.
func killBelow(pid int, match func(commandLine string) bool) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, field := range strings.Fields(string(children)) {
			child, _ := strconv.Atoi(field)
			if commandLine, _ := os.ReadFile("/proc/" + field + "/cmdline"); child > 0 && match(string(commandLine)) {
				_ = syscall.Kill(child, syscall.SIGKILL)
			} else {
				killBelow(child, match)
			}
		}
	}
}
