package textdiff

import (
	"regexp"
	"strings"
)

var lineEnding = regexp.MustCompile("\r\n|\r|\n")

// KeepEndings returns an edited text with the line endings of its original, which a textarea forgets.
// Each line that stays keeps its own, and a new or changed line takes the original's usual one.
func KeepEndings(original, edited string) string {
	edited = lineEnding.ReplaceAllLiteralString(edited, "\n")
	if !strings.Contains(original, "\r") {
		return edited
	}
	endings, usual := lineEnding.FindAllString(original, -1), "\n"
	if 2*strings.Count(original, "\r\n") >= len(endings) {
		usual = "\r\n"
	}
	before, after := splitLines(lineEnding.ReplaceAllLiteralString(original, "\n")), splitLines(edited)
	var out strings.Builder
	ending := ""
	write := func(line, wanted string) {
		text, ended := strings.CutSuffix(line, "\n")
		if ending == "\r" && text == "" && wanted == "\n" {
			wanted = "\r" // or the two would read as one CRLF
		}
		if out.WriteString(text); ended {
			ending = wanted
			out.WriteString(ending)
		}
	}
	endings = append(endings, "") // of a last line that has none
	kept := 0
	for _, h := range append(newComparer().compare(before, after), hunk{old: span{len(before), len(before)}}) {
		for ; kept < h.old.start; kept++ {
			write(before[kept], endings[kept])
		}
		for _, line := range after[h.new.start:h.new.end] {
			write(line, usual)
		}
		kept = h.old.end
	}
	return out.String()
}
