// Command reference writes docs/reference. `make docs` runs it at the top of the checkout.
//
// Each page is a template in the folder pages, whose functions fill in what the code knows: the commands,
// reason codes, metrics, alerts and MCP tools, and the value of each constant that is marked as a limit.
package main

import (
	"bytes"
	"embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

const (
	outputFolder = "docs/reference"
	notice       = "\n<!-- `make docs` generates this from internal/layout/reference/pages. -->\n"
)

//go:embed pages/*.tmpl
var templates embed.FS

func main() {
	log.SetFlags(0)
	pages, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range pages {
		if err := os.WriteFile(filepath.Join(outputFolder, name), text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns each page by its file's name. root is the top of the checkout.
func generate(root string) (map[string][]byte, error) {
	limits, err := findLimits(root)
	if err != nil {
		return nil, err
	}
	parsed, err := template.New("").Funcs(template.FuncMap{
		"commands": commands,
		"reasons":  func() ([]reason, error) { return reasons(root) },
		"series":   allSeries,
		"alerts":   func() ([]alert, error) { return alerts(root) },
		"tools":    tools,
		"count":    limits.as(countText),
		"size":     limits.as(sizeText),
		"time":     limits.as(timeText),
		"join":     strings.Join,
	}).ParseFS(templates, "pages/*.tmpl")
	if err != nil {
		return nil, err
	}
	pages := map[string][]byte{}
	for _, page := range parsed.Templates() {
		var text bytes.Buffer
		if err := page.Execute(&text, nil); err != nil {
			return nil, err
		}
		pages[strings.TrimSuffix(page.Name(), ".tmpl")] = append(text.Bytes(), notice...)
	}
	if unused := limits.unused(); len(unused) > 0 {
		return nil, fmt.Errorf("no page shows the limits %v; add them to pages/limits.md.tmpl, or remove their marks", unused)
	}
	return pages, nil
}
