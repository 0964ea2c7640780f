package browser

import (
	"slices"
	"strconv"
	"strings"
)

// proxyPort is on the box's own loopback, so every browser can use the same one.
const proxyPort = 3128

// gateFlags send everything through the two gates.
var gateFlags = []string{
	"--remote-debugging-pipe",
	"--proxy-server=http://127.0.0.1:" + strconv.Itoa(proxyPort),
	"--proxy-bypass-list=<-loopback>",
	"--disable-quic",
	"--webrtc-ip-handling-policy=disable_non_proxied_udp",       // full Chromium
	"--force-webrtc-ip-handling-policy=disable_non_proxied_udp", // the headless shell
	"--disable-popup-blocking",                                  // the CDP gate judges and records popups
	"--disable-back-forward-cache",                              // a restored page would skip both gates
	"--disable-extensions",
	"--disable-component-extensions-with-background-pages",
	"--site-per-process",
}

// noBackgroundFlags stop what the browser would do, or ask, of its own accord.
var noBackgroundFlags = []string{
	"--deny-permission-prompts", // nobody could answer one
	"--no-first-run",
	"--no-default-browser-check",
	"--no-service-autorun",
	"--no-pings",
	"--disable-background-networking",
	"--disable-breakpad",
	"--disable-crash-reporter",
	"--disable-client-side-phishing-detection",
	"--disable-component-update",
	"--component-updater=url-source=about:blank", // some components are fetched despite the flag above
	"--disable-default-apps",
	"--disable-domain-reliability",
	"--disable-field-trial-config",
	"--disable-search-engine-choice-screen",
	"--disable-sync",
	"--metrics-recording-only",
	"--mute-audio",
	"--password-store=basic",
	"--disk-cache-size=268435456", // it is in memory
}

// headedFlags need no display server.
var headedFlags = []string{
	"--ozone-platform=headless",
	"--ozone-override-screen-size=1920,1080",
	"--disable-print-preview", // print() would wait for ever on a dialog that nobody can see
}

var disabledFeatures = []string{
	// Pages that would load unseen.
	"BackForwardCache", "Prerender2", "Prewarm",
	// Calls to the browser's maker.
	"AutofillServerCommunication", "CertificateTransparencyComponentUpdater", "NetworkTimeServiceQuerying",
	"OptimizationHints", "OptimizationGuideModelDownloading", "OptimizationHintsFetching", "OptimizationTargetPrediction",
	"PreconnectToSearch", "SearchPrefetchServicePrefetching", "Translate",
	"AimEnabled", "AimServerEligibilityEnabled", "LensOverlay", "InterestFeedContentSuggestions",
	// The address bar's own pages, each a renderer that nobody can see.
	"WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIReloadButton",
	// Discovery of devices on the network.
	"MediaRouter", "DialMediaRouteProvider", "GlobalMediaControls",
}

// commandLine puts our flags after the client's, since the last of a name wins.
func commandLine(s Spec) []string {
	kept, _ := FilterFlags(s.Flags)
	features := slices.Clone(disabledFeatures)
	var args []string
	for _, flag := range kept {
		if names, ok := strings.CutPrefix(flag, "--disable-features="); ok {
			features = append(features, strings.Split(names, ",")...)
		} else {
			args = append(args, flag)
		}
	}
	slices.Sort(features)
	args = slices.Concat(args, gateFlags, noBackgroundFlags)
	if s.Headed {
		args = append(args, headedFlags...)
	} else {
		args = append(args, "--headless")
	}
	args = append(args, "--disable-features="+strings.Join(slices.Compact(features), ","))
	if s.SPKI != "" {
		args = append(args, "--ignore-certificate-errors-spki-list="+s.SPKI)
	}
	profile := boxFreshProfile
	if s.Profile != "" {
		profile = boxKeptProfile
		args = append(args, "--disk-cache-dir="+boxFreshProfile) // No cached reply outlives its run.
	}
	args = append(args, "--user-data-dir="+profile)
	if s.StartPage {
		return append(args, "about:blank")
	}
	return append(args, "--no-startup-window")
}
