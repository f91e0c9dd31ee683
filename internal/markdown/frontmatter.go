// Package markdown reads, splices and renders the bodies of records.
package markdown

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	byteOrderMark = "\ufeff"
	blanks        = " \t\r\n"
	supersedesKey = "supersedes"
)

// FrontMatter splits body into the YAML between its opening fences and all
// that follows the closing one. Without front matter, rest is the whole body.
func FrontMatter(body string) (matter, rest string, ok bool) {
	inner, ok := strings.CutPrefix(strings.TrimPrefix(body, byteOrderMark), "---")
	if !ok {
		return "", body, false
	}
	padding, inner, _ := strings.Cut(inner, "\n")
	if !isBlank(padding) {
		return "", body, false
	}
	offset := 0
	for line := range strings.Lines(inner) {
		if fence := strings.TrimRight(line, blanks); fence == "---" || fence == "..." {
			return inner[:offset], inner[offset+len(line):], true
		}
		offset += len(line)
	}
	return "", body, false
}

// Supersedes returns the paths under the front matter's supersedes key, as
// written and without repeats. Invalid YAML does not hide them.
func Supersedes(body string) []string {
	matter, _, _ := FrontMatter(body)
	if !strings.Contains(strings.ToLower(matter), supersedesKey) {
		return nil
	}
	found := pathSet{nodes: map[*yaml.Node]bool{}, seen: map[string]bool{}}
	if !found.addFromYAML(matter) {
		for _, value := range supersedesValues(matter) {
			if !found.addFromYAML(supersedesKey + ": " + value) {
				found.addLiterally(value)
			}
		}
	}
	return found.paths
}

// supersedesValues finds the key by its line, and returns what follows each up to the next key.
func supersedesValues(matter string) (values []string) {
	start, offset := -1, 0
	for line := range strings.Lines(matter) {
		key, _, hasKey := strings.Cut(line, ":")
		opens := hasKey && isSupersedes(strings.Trim(key, `"' `+"\t"))
		continues := strings.ContainsAny(line[:1], blanks+"-#]") && (!hasKey || strings.ContainsAny(strings.TrimSpace(line)[:1], "-#"))
		if start >= 0 && !continues {
			values, start = append(values, matter[start:offset]), -1
		}
		if opens && start < 0 {
			start = offset + len(key) + len(":")
		}
		offset += len(line)
	}
	if start >= 0 {
		values = append(values, matter[start:])
	}
	return values
}

func isSupersedes(key string) bool { return strings.EqualFold(key, supersedesKey) }

func isBlank(text string) bool { return strings.TrimLeft(text, blanks) == "" }

type pathSet struct {
	paths []string
	seen  map[string]bool
	nodes map[*yaml.Node]bool // aliases may form cycles
}

// addFromYAML reports whether source is a YAML mapping.
func (s *pathSet) addFromYAML(source string) bool {
	var document yaml.Node
	if yaml.Unmarshal([]byte(source), &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return false
	}
	entries := document.Content[0].Content
	for i := 0; i+1 < len(entries); i += 2 {
		if isSupersedes(entries[i].Value) {
			s.addNode(entries[i+1])
		}
	}
	return true
}

func (s *pathSet) addNode(node *yaml.Node) {
	if s.nodes[node] {
		return
	}
	s.nodes[node] = true
	switch {
	case node.Kind == yaml.AliasNode:
		s.addNode(node.Alias)
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			s.addNode(item)
		}
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null":
		s.add(node.Value)
	}
}

func (s *pathSet) addLiterally(value string) {
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == ',' }) {
		s.add(strings.Trim(strings.TrimPrefix(strings.TrimSpace(item), "- "), blanks+`[]"'`))
	}
}

func (s *pathSet) add(path string) {
	if path = strings.TrimSpace(path); path != "" && !s.seen[path] {
		s.seen[path] = true
		s.paths = append(s.paths, path)
	}
}
