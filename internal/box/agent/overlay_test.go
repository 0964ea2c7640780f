package agent

import "testing"

func TestAnOverlayMountsOnlyItsOwnFiles(t *testing.T) {
	files := map[string]OverlayFile{"bin/chrome": {}, "hosts": {}}
	for name, valid := range map[string]bool{"hosts": true, "link": false, "../key": false} {
		for _, o := range []Overlay{{Shim: name}, {Shim: "bin/chrome", Replace: map[string]string{"/etc/hosts": name}}} {
			o.Files, o.Links = files, map[string]string{"link": "/key"}
			if err := o.validate(); (err == nil) != valid {
				t.Errorf("%+v: %v", o, err)
			}
		}
	}
}

func TestAnOverlayWritesNothingOutsideItsFolder(t *testing.T) {
	for name, valid := range map[string]bool{"bin/more": true, "../key": false, "/key": false} {
		for _, o := range []Overlay{
			{Shim: "chrome", Files: map[string]OverlayFile{"chrome": {}, name: {}}},
			{Shim: name, Files: map[string]OverlayFile{name: {}}},
			{Shim: "chrome", Files: map[string]OverlayFile{"chrome": {}}, Links: map[string]string{name: "chrome"}},
			{Shim: "chrome", Files: map[string]OverlayFile{"chrome": {}}, Aliases: map[string][]string{"chrome": {name}}},
		} {
			if err := o.validate(); (err == nil) != valid {
				t.Errorf("%+v: %v", o, err)
			}
		}
	}
}
