package clients

import (
	"bytes"
	"os"
	"testing"

	"sallyport/internal/testenv"
)

const appPolicy = "hosts: {read: [sso.test], write: [app.test]}\n"

// withFeature runs a test once for each library. use runs that library's
// program for the feature, and returns what it printed.
func withFeature(t *testing.T, feature, policy string, test func(d *fixture, use func() string)) {
	for _, library := range []string{"playwright", "puppeteer"} {
		t.Run(library, func(t *testing.T) {
			d := newFixture(t, appPolicy+policy)
			test(d, func() string { return d.run(d.RunLine(d, testenv.Node(t, library+"-features.js", feature))) })
			if refused := d.refusals(); len(refused) > 0 {
				t.Errorf("refused, though the policy allows it: %+v", refused)
			}
		})
	}
}

func TestClientRoutesWork(t *testing.T) {
	withFeature(t, "route", "", func(d *fixture, use func() string) {
		d.wantText(use(), "from the route")
		if got := d.arrivals("app.test", "/mocked"); len(got) > 0 {
			d.Errorf("a request that the route answered still arrived: %+v", got)
		}
		if header := d.arrival("app.test", "/changed").Header; header.Get("X-Routed") != "yes" {
			d.Errorf("the route's header did not arrive: %v", header)
		}
	})
}

func TestAllowedDownloadLandsWhereTheClientExpects(t *testing.T) {
	withFeature(t, "download", "allow: {downloads: [app.test]}", func(d *fixture, use func() string) {
		if err := os.Mkdir(d.Path("downloads"), 0o700); err != nil {
			d.Fatal(err)
		}
		use()
		for _, name := range []string{"downloads/report.csv", "downloads/saved.csv"} {
			if got := d.Read(d, name); got != report {
				d.Errorf("%s holds %q", name, got)
			}
		}
	})
}

func TestAllowedUploadArrives(t *testing.T) {
	const policy = "allow: {uploads: [uploads]}\n" +
		"actions: [{name: attach, verdict: allow, request: {method: POST, path: /upload}}]"
	withFeature(t, "upload", policy, func(d *fixture, use func() string) {
		d.Write(d, "uploads/receipt.txt", "one coffee, 3.20")
		d.wantText(use(), "Received")
		body := d.arrival("app.test", "/upload").Body
		if !bytes.Contains(body, []byte(`filename="receipt.txt"`)) || !bytes.Contains(body, []byte("one coffee, 3.20")) {
			d.Errorf("the upload arrived as %q", body)
		}
	})
}

func TestAllowedPopupThatOpensBlankSignsIn(t *testing.T) {
	withFeature(t, "popup", "allow: {popups: [sso.test]}", func(d *fixture, use func() string) {
		d.wantText(use(), "signed in as Ada")
		d.arrival("sso.test", "/login")
	})
}

func TestKeptProfileKeepsACookie(t *testing.T) {
	withFeature(t, "profile", "", func(d *fixture, use func() string) {
		d.wantText(use(), "visit 1")
		d.wantText(use(), "visit 2")
	})
}

func TestFreshProfileForgetsACookie(t *testing.T) {
	withFeature(t, "profile", "browser: {profile: fresh}", func(d *fixture, use func() string) {
		d.wantText(use(), "visit 1")
		d.wantText(use(), "visit 1")
	})
}
