package layout

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// The manual stays short enough to be read whole.
const (
	maxPages = 16
	maxWords = 22000
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan   = regexp.MustCompile("`[^`\n]*`")
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN_ -]`)
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	citedPage  = regexp.MustCompile(`\b(?:docs/[\w/-]+|internal/[\w/]+/README|SECURITY|CONTRIBUTING)\.md(?:#[\w-]+)?`)
)

// sourceFiles lists the repository's files from its root, without installed tools and build output.
func sourceFiles(t *testing.T) (files []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(testenv.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && path != "." && (path == "bin" || name[0] == '.' || name == "node_modules" || name == "__pycache__") {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			files = append(files, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func sourceText(t *testing.T, path string) string {
	t.Helper()
	return testenv.ReadFile(t, filepath.Join(testenv.Root(), path))
}

// anchorsOf returns the fragments that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func wantTarget(t *testing.T, from, path, anchor string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(testenv.Root(), path)); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, path)
	} else if anchor != "" && !slices.Contains(anchorsOf(sourceText(t, path)), anchor) {
		t.Errorf("%s refers to #%s, which is no heading of %s", from, anchor, path)
	}
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	checked := 0
	for _, page := range sourceFiles(t) {
		if filepath.Ext(page) != ".md" {
			continue
		}
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(sourceText(t, page), ""), "")
		for _, link := range linkTarget.FindAllStringSubmatch(prose, -1) {
			path, anchor, _ := strings.Cut(link[1], "#")
			if strings.Contains(path, ":") {
				continue
			}
			if path == "" {
				path = filepath.Base(page)
			}
			checked++
			wantTarget(t, page, filepath.Join(filepath.Dir(page), path), anchor)
		}
	}
	if checked == 0 {
		t.Error("found no link")
	}
}

func TestEveryPageThatCodeCitesExists(t *testing.T) {
	checked := 0
	for _, file := range sourceFiles(t) {
		if filepath.Ext(file) == ".md" {
			continue
		}
		for _, cited := range citedPage.FindAllString(sourceText(t, file), -1) {
			path, anchor, _ := strings.Cut(cited, "#")
			checked++
			wantTarget(t, file, path, anchor)
		}
	}
	if checked == 0 {
		t.Error("found no citation")
	}
}

func TestTheManualKeepsToItsBudget(t *testing.T) {
	pages := slices.DeleteFunc(sourceFiles(t), func(file string) bool {
		return !strings.HasPrefix(file, "docs/") || filepath.Ext(file) != ".md"
	})
	if len(pages) == 0 || len(pages) > maxPages {
		t.Errorf("docs has %d pages, want 1 to %d", len(pages), maxPages)
	}
	words := 0
	for _, page := range append(pages, "README.md", "SECURITY.md", "CONTRIBUTING.md") {
		words += len(strings.Fields(sourceText(t, page)))
	}
	if words > maxWords {
		t.Errorf("the manual has %d words, want at most %d", words, maxWords)
	}
}
