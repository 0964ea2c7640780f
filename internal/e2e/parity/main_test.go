package parity

import (
	"testing"

	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
