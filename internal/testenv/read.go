package testenv

import (
	"io"
	"net/http"
	"os"
	"testing"
)

// Get returns the status and the body at an address.
func Get(t testing.TB, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	Check(t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	Check(t, err)
	return response.StatusCode, string(data)
}

// ReadFile returns the text of a file that has to be there.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Check(t, err)
	return string(data)
}
