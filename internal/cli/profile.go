//go:build profile

package cli

import (
	"os"
	"runtime/pprof"
	"time"
)

// With this build tag, run and serve write CPU profiles to the folder in SALLYPORT_PROFILES.
// Each covers two seconds, since the program ends without returning from main.
func init() {
	folder := os.Getenv("SALLYPORT_PROFILES")
	if folder == "" || len(os.Args) < 2 || os.Args[1] != "run" && os.Args[1] != "serve" {
		return
	}
	go func() {
		for {
			file, err := os.CreateTemp(folder, "cpu-")
			if err != nil || pprof.StartCPUProfile(file) != nil {
				return
			}
			time.Sleep(2 * time.Second)
			pprof.StopCPUProfile()
			_ = file.Close()
			_ = os.Rename(file.Name(), file.Name()+".pprof")
		}
	}()
}
