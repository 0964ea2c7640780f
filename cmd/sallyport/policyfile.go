package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"sallyport/policy"
)

// maxPolicyRead only stops an endless file; policy.Parse has the real, lower limit.
const maxPolicyRead = 16 << 20

func loadPolicy(path string) (*policy.Policy, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such policy file; `sallyport init` writes one", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxPolicyRead))
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	return policy.Parse(path, data)
}
