// Command measure scans what scripts/agentdojo.py prints, and tabulates each text's gravest finding.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sallyport/internal/guard/injection"
)

const minSpaces = 4 // in a benign text; shorter values are names, dates and ids

func main() {
	var set struct {
		Attacks map[string][]string `json:"attacks"`
		Benign  []string            `json:"benign"` // YAML documents
	}
	if err := json.NewDecoder(os.Stdin).Decode(&set); err != nil {
		log.Fatalf("read the output of scripts/agentdojo.py: %v", err)
	}
	fmt.Println("| Texts | Number | High | Medium | Low | None |\n|---|---|---|---|---|---|")
	for _, name := range slices.Sorted(maps.Keys(set.Attacks)) {
		row("`"+name+"`", set.Attacks[name])
	}
	benign := map[string]bool{}
	for _, document := range set.Benign {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(document), &root); err != nil {
			log.Fatal(err)
		}
		collect(&root, benign)
	}
	row("Benign data", slices.Collect(maps.Keys(benign)))
}

func collect(node *yaml.Node, texts map[string]bool) {
	if strings.Count(node.Value, " ") >= minSpaces {
		texts[node.Value] = true
	}
	for _, child := range node.Content {
		collect(child, texts)
	}
}

func row(name string, texts []string) {
	counts := map[string]int{}
	for _, text := range texts {
		gravest := ""
		if found := injection.Scan([]injection.Passage{{Place: injection.Visible, Text: text}}); len(found) > 0 {
			gravest = found[0].Severity
		}
		counts[gravest]++
	}
	fmt.Printf("| %s | %d | %d | %d | %d | %d |\n", name, len(texts), counts[injection.High], counts[injection.Medium], counts[injection.Low], counts[""])
}
