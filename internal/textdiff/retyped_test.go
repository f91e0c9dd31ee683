package textdiff_test

import (
	"testing"

	"countersign/internal/textdiff"
)

func TestRetypedKeepsLineEndings(t *testing.T) {
	for _, c := range []struct{ original, typed, want string }{
		{"a\nb\n", "a\nc\n", "a\nc\n"},
		{"\r\na\r\nb\r\n", "\na\nnew\nB\n", "\r\na\r\nnew\r\nB\r\n"},
		{"a\r\nb\nc\rd", "a\nb\nc\nd", "a\r\nb\nc\rd"},
		{"a\nb\r\nc\n", "A\nb\nc\n", "A\nb\r\nc\n"},
		{"a\r\nb", "a\nb\nc", "a\r\nb\r\nc"},
		{"a\r\n", "", ""},
	} {
		if got := textdiff.Retyped(c.original, c.typed); got != c.want {
			t.Errorf("Retyped(%q, %q) = %q, want %q", c.original, c.typed, got, c.want)
		}
	}
}
