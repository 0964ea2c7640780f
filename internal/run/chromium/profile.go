package chromium

import (
	"os"
	"path/filepath"
)

// removeProfileLock removes Chromium's lock on a kept profile, which a killed browser leaves.
// It names a process of a box that is gone, whose number the next box uses again.
func removeProfileLock(profile string) {
	if profile == "" {
		return
	}
	for _, name := range []string{"SingletonLock", "SingletonSocket", "SingletonCookie"} {
		_ = os.Remove(filepath.Join(profile, name)) // usually not there
	}
}
