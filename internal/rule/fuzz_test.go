package rule

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"countersign/internal/change"
)

// FuzzPathGlob holds the shortcuts of a compiled pattern to the general matcher.
func FuzzPathGlob(f *testing.F) {
	for _, glob := range []string{"a", "a/**", "A/*", "**", "a/{b, c}/*.md", "a/[b", "**/b", "a*", "a/?/c"} {
		f.Add(glob, "a/b/c.md")
		f.Add(glob, "A")
	}
	f.Fuzz(func(t *testing.T, glob, rawPath string) {
		path, err := change.ParsePath("path", rawPath)
		if err != nil || settleGlob("path", &glob, change.ParsePath) != nil || glob == "" {
			return
		}
		p, ok := compilePath(glob)
		if !ok {
			t.Fatalf("%q is accepted and does not compile", glob)
		}
		key, folded := change.Fold(path), change.Fold(glob)
		if !strings.Contains(folded[strings.LastIndexByte(folded, '/')+1:], "*") {
			folded += "/**"
		}
		matches, named := doublestar.MatchUnvalidated(folded, key), strings.HasPrefix(key+"/", p.literal+"/")
		if p.covers(key) != (matches || named) {
			t.Fatalf("%q covers %q: %t", glob, key, p.covers(key))
		}
		if matches && !strings.Contains(key, p.innerText()) {
			t.Fatalf("%q matches %q, which lacks %q", glob, key, p.innerText())
		}
	})
}
