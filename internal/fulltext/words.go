// Package fulltext cuts text into the words that search compares, in any language and whatever the database's locale.
package fulltext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxWord is how many bytes of a word count.
const maxWord = 100

// span is where a word lies in its text.
type span struct{ start, end int }

// Words yields each word of a text, without case or accents.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range spans(text) {
			if !yield(word) {
				return
			}
		}
	}
}

// spans yields each word with its place. In a script written without spaces, each letter and the next make a word.
func spans(text string) iter.Seq2[string, span] {
	return func(yield func(string, span) bool) {
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			if !isLetter(r) {
				at += size
				continue
			}
			end, next := wordAt(text, at)
			if word := fold(text[at:end]); word != "" && !yield(word, span{at, end}) {
				return
			}
			at = next
		}
	}
}

// wordAt returns where the word that starts at a letter ends, and where to look for the next.
func wordAt(text string, at int) (end, next int) {
	r, size := utf8.DecodeRuneInString(text[at:])
	if !isUnspaced(r) {
		end = skip(text, at+size, continuesWord)
		return end, end
	}
	next = skip(text, at+size, isAttached)
	if second, size := utf8.DecodeRuneInString(text[next:]); isLetter(second) && isUnspaced(second) {
		return skip(text, next+size, isAttached), next
	}
	return next, next
}

func skip(text string, from int, while func(rune) bool) int {
	if n := strings.IndexFunc(text[from:], func(r rune) bool { return !while(r) }); n >= 0 {
		return from + n
	}
	return len(text)
}

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func continuesWord(r rune) bool { return isLetter(r) && !isUnspaced(r) || isAttached(r) }

// isAttached reports what belongs to the letter before it: an accent, a vowel sign, a joiner or a soft hyphen.
func isAttached(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.In(r, unicode.Mark, unicode.Join_Control) || r == '\u00ad')
}

func isUnspaced(r rune) bool {
	return r >= '\u0e00' && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// Unicode does not take these letters apart, but people type them plain.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe")

func fold(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		word = norm.NFC.String(plainLetters.Replace(strings.Map(dropAccent, cases.Fold().String(norm.NFKD.String(word)))))
	}
	if word = strings.ToLower(word); len(word) > maxWord {
		return strings.ToValidUTF8(word[:maxWord], "")
	}
	return word
}

// dropAccent keeps the marks that spell a word, such as Devanagari's vowels and the voicing of kana.
func dropAccent(r rune) rune {
	const voiced, semiVoiced = '\u3099', '\u309a'
	accent := unicode.In(r, unicode.Inherited, unicode.Hebrew, unicode.Arabic) && r != voiced && r != semiVoiced
	if isLetter(r) || unicode.IsMark(r) && !accent {
		return r
	}
	return -1
}
