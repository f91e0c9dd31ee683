package change

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"countersign/internal/fault"
)

// PathKey is the form in which paths are compared. Every spelling of a path has the same key.
type PathKey string

// ParsePath returns a path as it is stored and shown: in NFC, with no outer slashes and no spaces around a segment.
func ParsePath(field, raw string) (string, error) {
	if err := CheckText(field, raw, 4*MaxPath); err != nil {
		return "", pathError(field, raw, err)
	}
	path := strings.TrimFunc(norm.NFC.String(raw), func(r rune) bool { return r == '/' || unicode.Is(unicode.Zs, r) })
	switch {
	case path == "":
		return "", fault.Invalid(field, "%s is required, as folder/name.", field)
	case len(path) > MaxPath:
		return "", pathError(field, path, nil)
	case strings.ContainsFunc(path, isControl):
		return "", fault.Invalid(field, "%s contains a control or invisible character.", field)
	case strings.Contains(path, `\`):
		return "", fault.Invalid(field, "%s contains a backslash; separate folders with /.", field)
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = strings.TrimSpace(segment)
		if key := Fold(segments[i]); key == "" || key == "." || key == ".." || key != strings.TrimSpace(key) {
			return "", fault.Invalid(field, "%s has a segment that is empty, . or .., or padded with invisible characters.", field)
		}
	}
	return strings.Join(segments, "/"), nil
}

func pathError(field, path string, otherwise error) error {
	if len(path) > MaxPath {
		return fault.Invalid(field, "%s is %d bytes long; the limit is %d.", field, len(path), MaxPath)
	}
	return otherwise
}

// KeyOf returns the key of a path that ParsePath returned.
func KeyOf(path string) PathKey { return PathKey(Fold(path)) }

// Fold removes what a reader cannot tell apart or does not count: case, composition,
// the kind of space and characters with no shape.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	visible := strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Join_Control, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text)
	// Folding alone swaps the two cases of Cherokee.
	return norm.NFC.String(strings.ToLower(cases.Fold().String(norm.NFD.String(visible))))
}
