package id_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"countersign/internal/id"
)

func TestIDsAreVersion7AndSortByTheMicrosecond(t *testing.T) {
	t.Parallel()
	start := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	var earlier id.Event
	for micros := range 3000 {
		at := start.Add(time.Duration(micros) * time.Microsecond)
		made, floor := id.At[id.Event](at), id.Floor[id.Event](at)
		if earlier.Compare(floor) >= 0 || floor.Compare(made) >= 0 || made == id.At[id.Event](at) {
			t.Fatalf("at %v: earlier %s, floor %s, made %s", at, earlier, floor, made)
		}
		u := uuid.UUID(made)
		if seconds, _ := u.Time().UnixTime(); u.Version() != 7 || u.Variant() != uuid.RFC4122 || seconds != start.Unix() {
			t.Fatalf("%s is not a version 7 UUID of %v", made, at)
		}
		earlier = made
	}
	if id.Floor[id.Event](time.Time{}).Compare(earlier) >= 0 {
		t.Error("a time before 1970 sorts late")
	}
}

func TestParse(t *testing.T) {
	t.Parallel()
	made := id.New[id.Org]()
	for _, text := range []string{made.String(), strings.ToUpper(made.String())} {
		if got, err := id.Parse[id.Org](text); err != nil || got != made {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "7", uuid.Nil.String(), made.String() + "0", strings.Repeat("z", 36)} {
		if _, err := id.Parse[id.Org](text); !errors.Is(err, id.ErrMalformed) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheZeroIDIsEmptyTextAndNull(t *testing.T) {
	t.Parallel()
	for _, want := range []id.Agent{{}, id.New[id.Agent]()} {
		text, _ := want.MarshalText()
		value, _ := want.UUIDValue()
		if (len(text) == 0) != want.IsZero() || value.Valid == want.IsZero() {
			t.Errorf("%v is %q as text and %v in the database", want, text, value)
		}
		fromText, fromValue := id.New[id.Agent](), id.New[id.Agent]()
		if err := errors.Join(fromText.UnmarshalText(text), fromValue.ScanUUID(value)); err != nil || fromText != want || fromValue != want {
			t.Errorf("%v came back as %v and %v: %v", want, fromText, fromValue, err)
		}
	}
}
