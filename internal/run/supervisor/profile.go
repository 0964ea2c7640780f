package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sallyport/internal/run/probe"
	"sallyport/internal/run/shim"
	"sallyport/internal/state/profile"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	// profileWait lets a browser whose shim was killed finish closing.
	profileWait = probe.CloseTimeout + 500*time.Millisecond
	sizeCheck   = 5 * time.Second
	maxPath     = 300 // runes of a client's folder that are shown
)

// keptProfile is the profile that stands behind a client's folder.
type keptProfile struct {
	*profile.Kept
	folder string   // the client's, safe to print
	stored []string // the hosts that have web storage in it, unless it is public
}

// openProfile returns nil if the browser is to have a fresh profile in memory.
func (l *launcher) openProfile(ctx context.Context, folder shim.Folder) (*keptProfile, error) {
	section, name := l.run.Policy.Browser, plaintext.Line(folder.Path, maxPath)
	if folder.Path == "" || section.FreshProfile {
		return nil, nil
	}
	clockHolds := profile.Holds(folder.Path)
	personal := clockHolds && profile.Personal(folder.Path)
	copies := clockHolds && !personal && section.KeepProfile
	switch {
	case personal:
		l.sayOnce("%q is a person's own browser profile, which is never opened: the agent's browser has none of its logins", name)
	case clockHolds && !copies:
		l.sayOnce("%q holds another browser's profile, which is not opened. If its logins are meant for the agent, `browser: {profile: keep}` starts from a copy", name)
	}
	if files := l.run.files.Load(); !copies && files != nil && files.IsTemporary(folder.Path) {
		l.sayOnce("%q ends with this run, and so do its logins; to keep them, choose a folder in the working folder", name)
		return nil, nil
	}
	if !copies && profile.Throwaway(folder.Path) {
		return nil, nil
	}

	wait, cancel := context.WithTimeout(ctx, profileWait)
	defer cancel()
	kept, err := profile.Open(wait, l.run.StateDir, l.run.Policy.Name, folder.Path)
	if err != nil {
		return nil, l.refuse(profileRefusal(name, err))
	}
	if kept.Dropped != "" {
		l.sayOnce("to make room, the logins of %q are deleted; it was used only once", plaintext.Line(kept.Dropped, maxPath))
	}
	if copies {
		if copies, err = kept.Copy(folder.Packed); err != nil {
			kept.Close(kept.Public)
			return nil, l.refuse(profileRefusal(name, err))
		}
	}
	switch {
	case copies:
		l.sayOnce("the profile in %q is copied to the state folder, and goes on there. The agent can read the old cookies until you empty that folder; deleting it would end the login", name)
	case kept.New && kept.Absent:
		l.sayOnce("%q does not exist, and the agent cannot make it. Its logins are kept in the state folder all the same", name)
	case kept.New:
		l.sayOnce("%q has no logins under this policy yet. They are kept in the state folder for as long as it exists", name)
	}
	opened := &keptProfile{Kept: kept, folder: name}
	if !kept.Public {
		opened.stored = kept.StorageHosts()
	}
	return opened, nil
}

func profileRefusal(folder string, err error) policy.Decision {
	d := policy.Decision{
		Reason:  policy.ReasonProfile,
		Message: fmt.Sprintf("The profile folder %q cannot be used: %s.", folder, plaintext.Line(err.Error(), maxReported)),
		Fix:     "Choose another folder, or set `browser: {profile: fresh}` to start each browser empty.",
	}
	switch {
	case errors.Is(err, profile.ErrInUse):
		d.Fix = "Close that browser, or give this one another folder."
	case errors.Is(err, profile.ErrTooLarge):
		d.Reason, d.Fix = policy.ReasonLimit, "Delete the folder, or its entry among the state folder's profiles, to start again with no logins."
	case errors.Is(err, profile.ErrHidden):
		d.Fix = "Grant it with --agent-read, for this one run."
	case errors.Is(err, profile.ErrFull):
		d.Reason, d.Fix = policy.ReasonLimit, "Delete a profile folder that you no longer need; each profiles/*/folder.json in the state folder names one."
	}
	return d
}

// privateIn lists the hosts that a profile is private for, and those whose cookies a client could read. "" stands for any.
// A profile that has only read public pages is private where it has an HttpOnly cookie, and any other wherever it holds data.
func (r *Run) privateIn(ctx context.Context, kept *keptProfile, b *Instance) (hosts, readable []string) {
	hosts, readable, err := b.CookieDomains(ctx)
	if err != nil {
		return nil, []string{""}
	}
	if kept.Public {
		readable = nil
	}
	if r.Policy.Browser.ExposeCookies {
		readable = append(readable, hosts...)
	}
	return append(hosts, kept.stored...), readable
}

// watchProfile must be called before a client reaches the browser. It closes one whose pages fill the disk.
func (r *Run) watchProfile(ctx context.Context, kept *keptProfile, b *Instance) {
	ctx, cancel := context.WithTimeout(ctx, probe.StartTimeout)
	defer cancel()
	if !kept.New {
		r.guards.Exfiltration.Kept(r.privateIn(ctx, kept, b))
	}
	go func() {
		for tick := time.Tick(sizeCheck); !kept.TooLarge(); {
			select {
			case <-b.ended:
				return
			case <-tick:
			}
		}
		d := profileRefusal(kept.folder, profile.ErrTooLarge)
		r.refused("sandbox", "a browser", d)
		b.cancel(launchRefused{d})
	}()
}
