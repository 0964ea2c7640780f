package browser

import (
	"regexp"
	"slices"
)

// settledFlags are not passed on and not reported, whatever their value: the
// shim has acted on them, or they mean nothing in a box.
var settledFlags = []string{
	"--headless", "--no-startup-window", "--user-data-dir",
	"--remote-debugging-pipe", "--remote-debugging-port",
	"--password-store", "--use-mock-keychain", "--disable-dev-shm-usage",
	"--enable-logging", "--log-level", "--test-type",
	"--edge-skip-compat-layer-relaunch", "--disable-edgeupdater", "--disable-updater-scheduler",
	"--simulate-outdated-no-au",
}

// harmlessSwitches take no value.
var harmlessSwitches = []string{
	"--allow-pre-commit-input",
	"--ash-no-nudges",
	"--disable-background-timer-throttling",
	"--disable-backgrounding-occluded-windows",
	"--disable-datasaver-prompt",
	"--disable-desktop-notifications",
	"--disable-focus-on-load",
	"--disable-gpu",
	"--disable-hang-monitor",
	"--disable-infobars",
	"--disable-ipc-flooding-protection",
	"--disable-lcd-text",
	"--disable-notifications",
	"--disable-print-preview",
	"--disable-prompt-on-repost",
	"--disable-renderer-backgrounding",
	"--disable-session-crashed-bubble",
	"--disable-smooth-scrolling",
	"--disable-speech-api",
	"--disable-speech-synthesis-api",
	"--disable-translate",
	"--disable-window-activation",
	"--enable-automation",
	"--enable-network-information-downlink-max",
	"--enable-unsafe-swiftshader", // WebGL without a GPU, which no box has
	"--export-tagged-pdf",
	"--force-dark-mode",
	"--force-prefers-reduced-motion",
	"--force-renderer-accessibility",
	"--generate-pdf-document-outline",
	"--hide-crash-restore-bubble",
	"--hide-scrollbars",
	"--noerrdialogs",
	"--start-fullscreen",
	"--start-maximized",
	"--suppress-message-center-popups",
	"--unsafely-disable-devtools-self-xss-warnings", // only a prompt in the DevTools window
}

const (
	languageTag  = `[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}`
	blinkSetting = `((primary|available)(Hover|Pointer)Types?=\d{1,2}|imagesEnabled=(true|false))`
)

// harmlessValues are flags whose whole value must match.
var harmlessValues = map[string]*regexp.Regexp{
	"--accept-lang":               whole(languageTag + `(,` + languageTag + `){0,15}`),
	"--autoplay-policy":           whole(`(no-user-gesture|user-gesture|document-user-activation)-required`),
	"--blink-settings":            whole(blinkSetting + `(,` + blinkSetting + `)*`),
	"--font-render-hinting":       whole(`none|slight|medium|full`),
	"--force-color-profile":       whole(`srgb|display-p3-d65|generic-rgb`),
	"--force-device-scale-factor": whole(`[1-4](\.\d{1,6})?|0\.[1-9]\d{0,5}`),
	"--lang":                      whole(languageTag),
	"--profile-directory":         whole(`Default|Profile \d{1,4}`),
	"--screen-info":               whole(`\{[1-9]\d{0,3}x[1-9]\d{0,3}\}`),
	"--user-agent":                whole(`[ -~]{1,512}`),
	"--window-position":           whole(`-?\d{1,4},-?\d{1,4}`),
	"--window-size":               whole(`[1-9]\d{0,3}[,x] ?[1-9]\d{0,3}`),
}

// harmlessLists are flags whose value is filtered name by name. No name here
// touches site isolation, a sandbox, or where the network service runs.
var harmlessLists = map[string][]string{
	"--disable-blink-features": {"AutomationControlled"},
	"--enable-features":        {"CDPScreenshotNewSurface", "PdfOopif", "NetworkService"},
	"--disable-features": slices.Concat(disabledFeatures, []string{
		"AcceptCHFrame", "AutoDeElevate", "AutoExpandDetailsElement", "AutomationControlled",
		"AvoidUnnecessaryBeforeUnloadCheckSync", "BoundaryEventDispatchTracksNodeRemoval",
		"CalculateNativeWinOcclusion", "CrashReporting", "DestroyProfileOnBrowserClose",
		"ExtensionDisableUnsupportedDeveloper", "ExtensionManifestV2Disabled", "ExtensionManifestV2Unsupported",
		"HeavyAdPrivacyMitigations", "HttpsUpgrades", "IPH_ReadingModePageActionLabel", "ImprovedCookieControls",
		"InfiniteSessionRestore", "LazyFrameLoading", "OverscrollHistoryNavigation", "PaintHolding",
		"PrivacySandboxSettings4", "ProcessPerSiteUpToMainFrameThreshold", "ReadAnythingOmniboxChip",
		"RenderDocument", "ThirdPartyStoragePartitioning", "TranslateUI", "WebUIReloadButton",
		"msEdgeUpdateLaunchServicesPreferredVersion", "msForceBrowserSignIn",
	}),
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }
