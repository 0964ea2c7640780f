package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestRulesPassTheirUnitTests(t *testing.T) {
	needPrometheus(t)
	promtool(t, "", "check", "config", shipped("prometheus/prometheus.yaml"))
	promtool(t, "", "check", "rules", "--lint-fatal", shipped("prometheus/alerts.yaml"))
	promtool(t, "", "test", "rules", shipped("prometheus/alerts_test.yaml"))
	tests, manual := read(t, shipped("prometheus/alerts_test.yaml")), read(t, filepath.Join(testenv.Root(), "docs/reference/metrics.md"))
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, shipped("prometheus/alerts.yaml")), -1) {
		if !strings.Contains(tests, "- alertname: "+alert[1]+"\n") || !strings.Contains(manual, "`"+alert[1]+"`") {
			t.Errorf("%s needs a unit test and a line in docs/reference/metrics.md", alert[1])
		}
	}
}

func TestPrometheusScrapesALiveService(t *testing.T) {
	needPrometheus(t)
	origin := testenv.NewOrigin(t, http.HandlerFunc(shop))
	serve := cdptest.StartServe(t, "version: 1\nname: shop\nhosts: {write: [shop.test]}\ncommits: {hold: 1m}\nbrowser: {path: "+testenv.HeadlessShell(t)+"}\n"+
		origin.Upstream("shop.test"), "--max-runs", "1")
	target, err := url.Parse(serve.MetricsURL)
	if err != nil {
		t.Fatal(err)
	}
	startPrometheus(t, target.Host)

	browser := serve.Connect(t)
	orderTwice(t, serve, browser, origin)
	write(t, filepath.Join(serve.StateDir, "..", "policy.yaml"), "version: 1\nhots: {}\n")
	if err := serve.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	for _, expression := range []string{
		`sallyport_last_reload_failed == 1`,
		`sallyport_reloads_total{result="failed"} == 1`,
		`sallyport_questions_total{outcome="voided"} == 1`,
		`sallyport_questions_total{outcome="approved"} == 1`,
		`sallyport_answer_duration_seconds_count == 2 and sallyport_answer_duration_seconds_sum > 0`,
		`sallyport_request_duration_seconds_count >= 3 and sallyport_request_duration_seconds_sum > 0`,
		`sallyport_blocked_total{reason="host_not_declared"} == 1`,
		`sallyport_browser_memory_bytes > 10e6`,
		`sallyport_runs_total == 1`,
		`sallyport_runs_max == 1`,
		`sallyport_build_info{version!=""}`,
		`sum(sallyport_crashes_total) == 0`,
		`ALERTS{alertname="SallyportApprovalVoided", alertstate="firing"}`,
		`ALERTS{alertname="SallyportReloadFailed"}`,
		`ALERTS{alertname="SallyportNearlyFull"}`,
	} {
		await(t, expression)
	}
	promtool(t, serve.Metrics(t), "check", "metrics")
	t.Run("dashboard", checkDashboard)
	t.Run("rules", checkRules)
	t.Run("crashes", func(t *testing.T) { checkCrashes(t, serve) })
}

func checkDashboard(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
	}
	if err := json.Unmarshal([]byte(read(t, shipped("grafana/sallyport.json"))), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("no panels: %v", err)
	}
	// Each variable is given the value that Grafana would offer for it.
	values := []string{"$__rate_interval", "5m", "$__range", "1h"}
	for _, variable := range dashboard.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(strings.NewReplacer(values...).Replace(variable.Query))
		var offered []string
		if parts == nil || ask("label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}}, &offered) != nil || len(offered) != 1 {
			t.Fatalf("the variable %s offers %q", variable.Name, offered)
		}
		values = append(values, "$"+variable.Name, offered[0])
	}
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("%s has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			wantData(t, panel.Title, strings.NewReplacer(values...).Replace(target.Expr))
		}
	}
}

// checkRules runs each rule less its threshold, since a rule itself has data only when something is wrong.
func checkRules(t *testing.T) {
	var loaded struct {
		Groups []struct {
			Rules []struct{ Name, Query, Health string }
		}
	}
	if err := ask("rules", nil, &loaded); err != nil || len(loaded.Groups) != 1 {
		t.Fatalf("the rules are not loaded: %v", err)
	}
	threshold := regexp.MustCompile(`^absent| (==|>|>=) [\d.]+$`)
	troubles := []string{"SallyportApprovalVoided", "SallyportReloadFailed", "SallyportNearlyFull"}
	for _, rule := range loaded.Groups[0].Rules {
		values, err := query(rule.Query)
		if err != nil || rule.Health != "ok" || (len(values) > 0) != slices.Contains(troubles, rule.Name) {
			t.Errorf("%s is %s, and gives %v, %v", rule.Name, rule.Health, values, err)
		}
		wantData(t, rule.Name, threshold.ReplaceAllString(rule.Query, ""))
	}
}

func checkCrashes(t *testing.T, serve *cdptest.Serve) {
	killBelow(serve.Process.Pid, func(line string) bool { return strings.Contains(line, "--type=renderer") })
	serve.WaitRecord(t, func(l cdptest.Line) bool {
		return l.Method == "Inspector.targetCrashed" && l.Page == "https://shop.test/"
	})
	await(t, `sallyport_crashes_total{kind="renderer"} >= 2`)
	await(t, `sallyport_runs_active == 1`)

	cpu := await(t, `sallyport_browser_cpu_seconds_total > 0`)
	killBelow(serve.Process.Pid, func(line string) bool { return strings.HasPrefix(line, "/browser/") })
	await(t, `sallyport_crashes_total{kind="browser"} == 1`)
	await(t, `sallyport_runs_active + sallyport_browser_memory_bytes == 0`)
	await(t, fmt.Sprintf(`sallyport_browser_cpu_seconds_total >= %v`, cpu))

	// A run that its client ends is no crash.
	crashes := await(t, `sum(sallyport_crashes_total)`)
	browser := serve.Connect(t)
	browser.NewPage(t, "https://shop.test/")
	_, _ = browser.Call("Browser.close", nil) // The reply may be lost with the connection.
	browser.Close()
	if now := await(t, `sum(sallyport_crashes_total and on () sallyport_runs_total == 2 and on () sallyport_runs_active == 0)`); now != crashes {
		t.Errorf("%v crashes became %v", crashes, now)
	}
}
