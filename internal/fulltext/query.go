package fulltext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shortestPrefix is the fewest letters that also find longer words.
const shortestPrefix = 3

// Term is one word that a record must have. It holds only letters, digits and their marks.
type Term struct {
	Word   string
	Prefix bool // a word that starts with it will do
}

// Query is the words to find, all of them and in any order. No character in its text has a special meaning.
type Query []Term

// Parse reads what someone typed.
func Parse(text string) (query Query) {
	covered := 0
	for word, at := range spans(text) {
		if at.end <= covered { // the last letter of a run with no spaces, which the pair before it holds
			continue
		}
		covered = at.end
		last, _ := utf8.DecodeLastRuneInString(word)
		first, _ := utf8.DecodeRuneInString(word)
		term := Term{Word: word, Prefix: !unicode.IsDigit(last) && (utf8.RuneCountInString(word) >= shortestPrefix || isUnspaced(first) || unicode.Is(unicode.Hangul, first))}
		if !slices.Contains(query, term) {
			query = append(query, term)
		}
	}
	return query
}

func (q Query) matches(word string) bool {
	return slices.ContainsFunc(q, func(t Term) bool { return word == t.Word || t.Prefix && strings.HasPrefix(word, t.Word) })
}

// An excerpt has about this many bytes before its first match, and from there on.
const excerptLead, excerptRest = 60, 180

// Run is a stretch of an Excerpt.
type Run struct {
	Text  string
	Match bool
}

// Excerpt is one line that shows why a text was found.
type Excerpt []Run

func (e Excerpt) String() string {
	var line strings.Builder
	for _, run := range e {
		line.WriteString(run.Text)
	}
	return line.String()
}

// Excerpt shows the first match in the texts, or with none, how the first text starts.
func (q Query) Excerpt(first string, others ...string) Excerpt {
	for _, text := range append([]string{first}, others...) {
		for word, at := range spans(text) {
			if q.matches(word) {
				return q.mark(around(text, at.start))
			}
		}
	}
	return q.mark(around(first, 0))
}

// around cuts a line out of a text, between words where it can.
func around(text string, at int) string {
	before, after := text[:at], text[at:]
	if len(before) > excerptLead {
		before = before[len(before)-excerptLead:]
		before = "…" + before[strings.IndexAny(before, " \n")+1:]
	}
	if len(after) > excerptRest {
		after = after[:excerptRest]
		if space := strings.LastIndexAny(after, " \n"); space > 0 {
			after = after[:space]
		}
		after += "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(strings.TrimPrefix(before+after, "\ufeff"), "")), " ")
}

func (q Query) mark(line string) (excerpt Excerpt) {
	done := 0
	for word, at := range spans(line) {
		if !q.matches(word) || at.end <= done {
			continue
		}
		if at.start > done {
			excerpt = append(excerpt, Run{Text: line[done:at.start]})
		}
		excerpt, done = append(excerpt, Run{Text: line[max(at.start, done):at.end], Match: true}), at.end
	}
	if done < len(line) {
		excerpt = append(excerpt, Run{Text: line[done:]})
	}
	return excerpt
}
