// Package seeded makes property tests repeatable: import it beside rapid. RAPID_SEED=0 draws a new seed for each.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // It declares the flags.
)

func init() {
	_ = flag.Set("rapid.nofailfile", "true") // The seed that a failure prints repeats it.
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
}
