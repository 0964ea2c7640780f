package supervisor

import (
	"context"
	"path/filepath"

	"sallyport/cdpgate"
	"sallyport/cdpgate/files"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/full"
	"sallyport/internal/box/browser"
	"sallyport/internal/run/chromium"
)

// startCDPGate puts a CDP gate on a browser's pipe. ctx bounds only the start.
func (r *Run) startCDPGate(ctx context.Context, conn frame.Conn, box *chromium.Browser, o chromium.Options) (*full.Gate, error) {
	return full.Start(ctx, conn, full.Config{
		Config: cdpgate.Config{
			Policy:     r.Policy,
			Arbiter:    r.guards.Attempts,
			Judge:      r.guards.Presses,
			AgentProxy: r.tunnelProxy(),
			LastWords:  r.lastWords(box),
		},
		Pages:        r.guards.Pages,
		Exfiltration: r.guards.Exfiltration,
		Scanner:      r.guards.Findings,
		Takeover:     r.guards.Takeover,
		Budget:       r.guards.Budget,

		Downloads: files.Folder{Host: filepath.Join(o.Exchange, "downloads"), Box: browser.BoxDownloads},
		Uploads:   files.Folder{Host: filepath.Join(o.Exchange, "uploads"), Box: browser.BoxUploads},
		Unclaimed: filepath.Join(filepath.Dir(r.exchange), "downloads"),
		Protected: r.SecretFolders(),
		Permits:   r.files.Permits,

		StandIns:       r.standIns,
		Pause:          &r.pause,
		Pictures:       r.actionPictures(),
		NoRoom:         r.noRoom(box),
		Posted:         r.posted.Page,
		FailureOf:      r.failures.Name,
		DownloadSource: r.network.DownloadSource,
		KeptProfile:    o.Profile != "",
	})
}
