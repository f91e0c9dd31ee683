package change_test

import (
	"strings"
	"testing"

	"countersign/internal/change"
)

func TestFoldGivesBothCasesOfEveryLetterOneKey(t *testing.T) {
	t.Parallel()
	for r := range rune(0x1f000) {
		letter := string(r)
		// The dotted and dotless i of Turkish are letters of their own.
		if lower := strings.ToLower(letter); lower != letter && r != 'İ' && change.Fold(lower) != change.Fold(letter) {
			t.Fatalf("%+q folds to %+q, and %+q to %+q", letter, change.Fold(letter), lower, change.Fold(lower))
		}
	}
}
