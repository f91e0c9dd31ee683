package textdiff

import "strings"

// Retyped undoes what a textarea does to line endings. typed is original after editing, with every ending LF.
// Lines that were left alone get their own endings back, and the others the one that original mostly has.
func Retyped(original, typed string) string {
	if !strings.Contains(original, "\r") {
		return typed
	}
	var own, shown []string
	for rest := original; rest != ""; {
		text, line := rest, rest
		if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
			text, line = rest[:end]+"\n", rest[:end+1]
			if strings.HasPrefix(rest[end:], "\r\n") {
				line = rest[:end+2]
			}
		}
		own, shown, rest = append(own, line), append(shown, text), rest[len(line):]
	}
	usual := "\n"
	if 2*strings.Count(original, "\r\n") > strings.Count(original, "\n") {
		usual = "\r\n"
	}
	var out strings.Builder
	lines, done := splitLines(typed), 0
	for _, h := range newComparer().compare(shown, lines) {
		out.WriteString(strings.Join(own[done:h.old.start], ""))
		out.WriteString(strings.ReplaceAll(strings.Join(lines[h.new.start:h.new.end], ""), "\n", usual))
		done = h.old.end
	}
	out.WriteString(strings.Join(own[done:], ""))
	return out.String()
}
