package views

import (
	"context"
	"fmt"
	"html"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/a-h/templ"
)

// Visible shows untrusted text, with each invisible or direction-changing character as its code point.
// The text cannot reorder what is around it. Put it in a prewrap element to keep its line breaks.
func Visible(text string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, "<bdi>"+markUnseen(text)+"</bdi>")
		return err
	})
}

// VisibleRun is Visible for a part of a line, such as a changed word, which must flow with the rest.
func VisibleRun(text string) templ.Component { return templ.Raw(markUnseen(text)) }

func markUnseen(text string) string {
	var out visibleWriter
	out.writeVisible(text)
	return out.String()
}

// maxUnseenBadges bounds the elements of one text. Further unseen characters are spelled out without a badge.
const maxUnseenBadges = 2000

// visibleWriter builds the HTML of one text, which may come in many parts.
type visibleWriter struct {
	strings.Builder
	badges int
}

func (out *visibleWriter) writeVisible(text string) {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	var before, twoBefore rune
	start := 0
	for at, r := range text {
		if isUnseen(r) && !belongs(twoBefore, before, r, text[at+utf8.RuneLen(r):]) {
			out.WriteString(html.EscapeString(text[start:at]))
			if out.badges++; out.badges <= maxUnseenBadges {
				fmt.Fprintf(out, `<span class="unseen" title="An invisible character">%U</span>`, r)
			} else {
				fmt.Fprintf(out, "[%U]", r)
			}
			start = at + utf8.RuneLen(r)
		}
		twoBefore, before = before, r
	}
	out.WriteString(html.EscapeString(text[start:]))
}

func isUnseen(r rune) bool {
	const brailleBlank = '\u2800'
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f
	}
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// belongs reports an unseen character in its everyday place: a CRLF, an emoji, or a word of a script that needs joiners.
func belongs(twoBefore, before, r rune, rest string) bool {
	const emojiStyle = '\ufe0f'
	switch {
	case r == '\r':
		return strings.HasPrefix(rest, "\n")
	case r == emojiStyle:
		return before >= utf8.RuneSelf && unicode.IsSymbol(before)
	case !unicode.Is(unicode.Join_Control, r):
		return false
	case before == emojiStyle:
		before = twoBefore
	}
	after, size := utf8.DecodeRuneInString(rest)
	return size > 0 && joins(before) && joins(after)
}

func joins(r rune) bool {
	return r >= utf8.RuneSelf && !isUnseen(r) && !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han, unicode.Z, unicode.P)
}
