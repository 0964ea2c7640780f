// Package smallfile reads files that should be short, such as a token or a policy, without trusting that they are.
package smallfile

import (
	"io"
	"os"
)

// Read returns at most the first limit bytes. To tell a file that is too long, ask for one more than it may have.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}
