package views

import (
	"regexp"
	"testing"
	"time"
)

func TestUnseenCharactersAreMarked(t *testing.T) {
	mark := regexp.MustCompile(`<span class="unseen"[^>]*>(.*?)</span>`)
	const heartOnFire, persian = "\u2764\ufe0f\u200d\U0001f525", "\u0645\u06cc\u200c\u0631\u0648\u0645"
	for text, want := range map[string]string{
		"a\r\n\tb <i>":             "a\r\n\tb &lt;i&gt;",
		"a\rb\x1b":                 "a[U+000D]b[U+001B]",
		"pay\u202e001":             "pay[U+202E]001",
		"a\u200db\u200b\u3164":     "a[U+200D]b[U+200B][U+3164]",
		"hi\U000e0041\ufe0f":       "hi[U+E0041][U+FE0F]",
		"\u2764\ufe0f\ufe0f":       "\u2764\ufe0f[U+FE0F]",
		"\u0645\u200c\u200c\u0631": "\u0645[U+200C][U+200C]\u0631",
		"a\xffb":                   "a\ufffdb",
		heartOnFire:                heartOnFire,
		persian:                    persian,
	} {
		if got := mark.ReplaceAllString(markUnseen(text), "[$1]"); got != want {
			t.Errorf("%+q shows as %+q, want %+q", text, got, want)
		}
	}
}

func TestRelativeTimes(t *testing.T) {
	now := time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)
	for offset, want := range map[time.Duration]string{
		time.Second: "just now", -59 * time.Second: "just now", -time.Minute: "1 minute ago", -5 * time.Hour: "5 hours ago",
		30 * time.Second: "in under a minute", 7*24*time.Hour - 20*time.Second: "in 7 days", -40 * 24 * time.Hour: "20 Jan 2027",
	} {
		if got := relative(now.Add(offset), now); got != want {
			t.Errorf("%v reads as %q, want %q", offset, got, want)
		}
	}
}
