package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/webapp"
)

type params = cdptest.Params

// A sitePage has loaded when check is true in it, and so many requests have reached the origin.
type sitePage struct {
	path, check string
	requests    int
	// drawn is set for an application that goes on after the load event: the selector that it is timed to.
	// Such a page may write and open sockets.
	drawn string
}

// BenchmarkPageLoad reports the time of Sallyport, of route() and of mitmproxy over plain time.
func BenchmarkPageLoad(b *testing.B) {
	b.Run("scripts", func(b *testing.B) {
		atEachDistance(b, newSite(b), sitePage{path: "/", check: fmt.Sprint("loaded == ", scripts), requests: scripts + 1})
	})
	b.Run("gitea", func(b *testing.B) {
		shows := func(path, selector, text string) sitePage {
			// Gitea's bundle sets window.$, so the check covers its script too.
			check := fmt.Sprintf("!!window.$ && document.querySelector(%q).innerText.includes(%q)", selector, text)
			return sitePage{path: "/ada/engine" + path, check: check, requests: 5}
		}
		atEachDistance(b, webapp.Gitea(b).Front, shows("", "#repo-files-table", "README.md"),
			shows("/issues/1", ".comment-body", "In the reader."), shows("/src/branch/main/README.md", ".file-view", "engine"))
	})
	b.Run("jupyterlab", func(b *testing.B) {
		atEachDistance(b, webapp.JupyterLab(b).Front, sitePage{
			path: "/lab?token=" + webapp.Password, requests: 50,
			drawn: `.jp-DirListing-item[title*="draft.txt"]`, check: `document.body.textContent.includes("old.csv")`,
		})
	})
}

func atEachDistance(b *testing.B, site *testenv.Origin, pages ...sitePage) {
	for _, roundTrip := range []time.Duration{0, 30 * time.Millisecond} {
		b.Run("rtt="+roundTrip.String(), func(b *testing.B) {
			inEachBrowser(b, func(b *testing.B, binary string) {
				compareLoads(b, binary, site, distant(b, site.Addr(), roundTrip), pages)
			})
		})
	}
}

// compareLoads reaches site at address, and takes its pages in turn, one a round.
func compareLoads(b *testing.B, binary string, site *testenv.Origin, address string, pages []sitePage) {
	warmUp := max(warmUpRounds, len(pages)) // an application renders each page slowly the first time
	hosts, detour := hostNames(warmUp+rounds), strings.NewReplacer(site.Addr(), address)
	list, rest := "read", detour.Replace(site.Upstream(hosts...))
	if pages[0].drawn != "" {
		list, rest = "write", rest+"\nallow: {websockets: ["+strings.Join(hosts, ", ")+"]}\nactions:\n"
		for _, host := range hosts {
			rest += fmt.Sprintf("  - {name: %s, verdict: allow, request: {host: %s, path: /**}}\n", strings.TrimSuffix(host, ".test"), host)
		}
	}
	clients := newSides(b, binary, benchPolicy(binary, list, hosts, rest))
	var flags []string
	for _, flag := range site.ChromiumFlags() {
		flags = append(flags, detour.Replace(flag))
	}
	newArm := func(name string, client *playwright) *arm {
		routed := name == "route"
		return &arm{name: name, turn: func(round int) float64 {
			page, host := pages[round%len(pages)], hosts[round]
			client.do("", "open", routed)
			settle()
			before := len(site.Arrivals())
			elapsed := client.do(fmt.Sprintf("true h2 routed=%t failed=", routed), "load", "https://"+host+page.path, page.check, page.drawn)
			arrived := slices.DeleteFunc(site.Arrivals()[before:], func(a testenv.Arrival) bool { return a.Host != host })
			if len(arrived) < page.requests {
				b.Fatalf("%s: the origin saw %d requests, want %d: a cache was warm", name, len(arrived), page.requests)
			}
			client.do("", "close")
			return elapsed
		}}
	}
	arms := []*arm{newArm("plain", clients.unguarded(flags)), newArm("guarded", clients.guarded)}
	arms[1].cpu = cpuOf(b, clients.supervisor)
	for _, c := range clients.controls(address, flags) {
		arms = append(arms, newArm(c.name, c.client))
	}
	if *rivals && pages[0].drawn == "" {
		mitmproxy, spki := startMitmproxy(b, address, site.CAFile())
		// This takes the place of the origin's key, so a load that went round the proxy would fail.
		proxied := []string{"--proxy-server=" + mitmproxy.address, "--ignore-certificate-errors-spki-list=" + spki}
		arms = append(arms, newArm("route", clients.unguarded(flags)), newArm("mitmproxy", clients.unguarded(flags, proxied)))
	}
	interleave(b, warmUp, rounds, arms...)
	reportArms(b, arms[0], arms[1], arms[2:]...)
}

// settle lets the last context's processes end and the new one's start, so that neither is timed.
func settle() { time.Sleep(300 * time.Millisecond) }
