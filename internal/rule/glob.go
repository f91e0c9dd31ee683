package rule

import (
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"countersign/internal/change"
	"countersign/internal/fault"
)

const (
	globCharacters = `*?[{\`
	// Matching tries every combination of alternatives.
	maxCombinations = 256
)

var (
	alternatives  = regexp.MustCompile(`\{[^{}]*\}`)
	aroundChoices = regexp.MustCompile(` *([{,}]) *`)
)

// settleGlob brings a glob that may be left out to its stored form.
func settleGlob(field string, glob *string, parse func(field, raw string) (string, error)) error {
	if strings.TrimSpace(*glob) == "" {
		*glob = ""
		return nil
	}
	parsed, err := parse(field, *glob)
	if err != nil {
		return err
	}
	*glob = alternatives.ReplaceAllStringFunc(parsed, func(group string) string { return aroundChoices.ReplaceAllString(group, "$1") })
	if folded := change.Fold(*glob); folded == "" || !doublestar.ValidatePattern(folded) {
		return fault.Invalid(field, "%s is not a valid pattern. Close every [ and {, or write [[] for a [ itself.", field)
	}
	if combinations(*glob) > maxCombinations {
		return fault.Invalid(field, "%s has more than %d combinations of alternatives. Split it into several rules.", field, maxCombinations)
	}
	return nil
}

// combinations bounds the ways of choosing among a glob's alternatives, counting nested groups as if they followed each other.
func combinations(glob string) int {
	total, open := 1, []int(nil)
	for _, r := range glob {
		switch last := len(open) - 1; {
		case r == '{':
			open = append(open, 1)
		case r == ',' && last >= 0:
			open[last]++
		case r == '}' && last >= 0:
			total, open = min(total*open[last], maxCombinations+1), open[:last]
		}
	}
	return total
}

// form is what a pattern asks of the text after its literal prefix. The common forms need no glob matcher.
type form uint8

const (
	formUnset    form = iota // the rule names no pattern
	formAnything             // any rest
	formExact                // no rest
	formBeneath              // no rest, or one that starts with a slash
	formSegment              // a rest with no slash
	formGlob
)

// pattern is a compiled glob. It matches folded text.
type pattern struct {
	form    form
	prefix  string
	glob    string
	literal string // for a path: the glob read as a plain folder, since a real name may hold a [ or a ?
}

// compilePath reads a path glob. Unless its last segment has a *, it also covers what is inside the folders that it names.
func compilePath(raw string) (pattern, bool) {
	literal := change.Fold(raw)
	glob := literal
	if raw != "" && !strings.Contains(glob[strings.LastIndexByte(glob, '/')+1:], "*") {
		glob += "/**"
	}
	p, ok := compileGlob(glob)
	p.literal = literal
	return p, ok
}

// compileName reads a glob over kinds or tools.
func compileName(raw string) (pattern, bool) { return compileGlob(nameKey(raw)) }

// nameKey is the form in which kinds and tools are compared. A slash in a name is no boundary for a *.
func nameKey(name string) string {
	for i := range len(name) {
		if c := name[i]; c >= 0x80 || c == '/' || 'A' <= c && c <= 'Z' {
			return strings.ReplaceAll(change.Fold(name), "/", "\x00")
		}
	}
	return name
}

func compileGlob(glob string) (pattern, bool) {
	at := strings.IndexAny(glob, globCharacters)
	switch {
	case glob == "":
		return pattern{}, true
	case at < 0:
		return pattern{form: formExact, prefix: glob}, true
	case !doublestar.ValidatePattern(glob) || combinations(glob) > maxCombinations:
		return pattern{}, false
	case glob == "**":
		return pattern{form: formAnything}, true
	case glob[at:] == "*":
		return pattern{form: formSegment, prefix: glob[:at]}, true
	case glob[at:] == "**" && glob[at-1] == '/':
		return pattern{form: formBeneath, prefix: glob[:at-1]}, true
	}
	// The slash is not part of the prefix, because "a/**/" and "a/{**,b}" match "a".
	return pattern{form: formGlob, prefix: strings.TrimSuffix(glob[:at], "/"), glob: glob}, true
}

// innerText is the longest plain text between a glob's wildcards. All that the glob matches holds it.
func (p *pattern) innerText() (longest string) {
	rest := strings.TrimPrefix(p.glob, p.prefix)
	if group := strings.IndexAny(rest, `[{\`); group >= 0 {
		rest = rest[:group]
	}
	for text := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '*' || r == '?' }) {
		if text = strings.Trim(text, "/"); len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}

// covers reports whether the pattern matches the text. Only an unset pattern matches no text at all.
func (p *pattern) covers(text string) bool {
	return strings.HasPrefix(text, p.prefix) && p.coversPrefixed(text)
}

// coversPrefixed is covers for text that is known to start with the prefix.
func (p *pattern) coversPrefixed(text string) bool {
	return p.form == formUnset || p.coversRest(text)
}

func (p *pattern) coversRest(text string) bool {
	if text == "" {
		return false
	}
	switch rest := text[len(p.prefix):]; p.form {
	case formExact:
		return rest == ""
	case formBeneath:
		return atBoundary(rest)
	case formSegment:
		return strings.IndexByte(rest, '/') < 0
	case formGlob:
		rest, plain := strings.CutPrefix(text, p.literal)
		return plain && p.literal != "" && atBoundary(rest) || doublestar.MatchUnvalidated(p.glob, text)
	default:
		return true
	}
}

func atBoundary(rest string) bool { return rest == "" || rest[0] == '/' }
