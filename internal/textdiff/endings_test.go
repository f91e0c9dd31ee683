package textdiff

import "testing"

func TestKeepEndings(t *testing.T) {
	for _, test := range []struct{ original, edited, want string }{
		{"a\nb", "a\r\nb\r\nc", "a\nb\nc"},
		{"a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc\r\n"},
		{"\r\na\nb\rc\n", "\na\nb\nc\n", "\r\na\nb\rc\n"},
		{"a\r\nb\nc\r\nd\r\n", "new\nb\nd\n", "new\r\nb\nd\r\n"},
		{"a\rb\nc\n", "a\n\nb\nc\n", "a\r\rb\nc\n"},
		{"a\r\n", "", ""},
	} {
		if got := KeepEndings(test.original, test.edited); got != test.want {
			t.Errorf("KeepEndings(%q, %q) = %q, want %q", test.original, test.edited, got, test.want)
		}
	}
}
