package supervisor

import (
	"context"
	"path/filepath"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/browser"
	"sallyport/internal/run/chromium"
)

// startCDPGate puts a CDP gate on a browser's pipe. ctx bounds only the start.
func (r *Run) startCDPGate(ctx context.Context, conn frame.Conn, box *chromium.Browser, o chromium.Options) (*cdpgate.Gate, error) {
	return cdpgate.Start(ctx, conn, cdpgate.Config{
		Pages: r.guards.Pages, Exfiltration: r.guards.Exfiltration, Scanner: r.guards.Findings, Takeover: r.guards.Takeover,
		Policy: r.Policy, Arbiter: r.guards.Attempts, Commits: r.guards.Presses, Budget: r.guards.Budget, Pause: &r.pause, Protected: r.SecretFolders(),
		StandIns: r.standIns, Permits: r.files.Permits, AgentProxy: r.tunnelProxy(),
		Downloads:      cdpgate.Folder{Host: filepath.Join(o.Exchange, "downloads"), Box: browser.BoxDownloads},
		Uploads:        cdpgate.Folder{Host: filepath.Join(o.Exchange, "uploads"), Box: browser.BoxUploads},
		Unclaimed:      filepath.Join(filepath.Dir(r.exchange), "downloads"),
		Pictures:       r.actionPictures(),
		NoRoom:         r.noRoom(box),
		LastWords:      r.lastWords(box),
		DownloadSource: r.network.DownloadSource,

		Posted: r.posted.Page, FailureOf: r.failures.Name, KeptProfile: o.Profile != "",
	})
}
