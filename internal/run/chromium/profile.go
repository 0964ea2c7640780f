package chromium

import (
	"os"
	"path/filepath"
)

// clearClaim removes Chromium's claim on a kept profile, which a killed browser leaves.
// It names a process of a box that is gone, whose number the next box uses again.
func clearClaim(profile string) {
	if profile == "" {
		return
	}
	for _, name := range []string{"SingletonLock", "SingletonSocket", "SingletonCookie"} {
		_ = os.Remove(filepath.Join(profile, name)) // usually not there
	}
}
