package seal

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/id"
)

// sealedSample is a trail of three events. It is the same in every process of a fuzzing run.
func sealedSample(f *testing.F) (export []byte, events [][]byte, saved *Checkpoint) {
	org := id.Org{1}
	s, err := newSigner(make([]byte, 32))
	if err != nil {
		f.Fatal(err)
	}
	var t tree
	for range 3 {
		l := leaf{Position: t.size + 1, Event: fmt.Appendf(nil, `{"org_id":"%s","id":"%s"}`, org, id.Event{byte(t.size + 1)})}
		l.Hash = tlog.RecordHash(l.Event)
		t.add(l.Hash)
		if l.Checkpoint, err = s.sign(org, &t, time.Unix(0, 0)); err != nil {
			f.Fatal(err)
		}
		line, err := json.Marshal(&l, verbatim)
		if err != nil {
			f.Fatal(err)
		}
		export, events = append(append(export, line...), '\n'), append(events, l.Event)
		if saved, err = openCheckpoint(l.Checkpoint); err != nil {
			f.Fatal(err)
		}
	}
	return export, events, saved
}

func FuzzVerify(f *testing.F) {
	export, events, saved := sealedSample(f)
	if _, err := Verify(bytes.NewReader(export), saved); err != nil {
		f.Fatal(err)
	}
	lines := bytes.SplitAfter(export, []byte("\n"))
	for _, seed := range [][]byte{export, bytes.ReplaceAll(export, []byte("\n"), []byte("\r\n")), lines[0], bytes.Repeat(lines[0], 3), bytes.Repeat(export, 2), nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		count, err := Verify(bytes.NewReader(data), saved)
		if err != nil {
			return
		}
		rest := data
		for _, event := range events {
			var found bool
			if _, rest, found = bytes.Cut(rest, event); !found || count != saved.Size {
				t.Fatalf("another trail, of %d events, passed: %q", count, data)
			}
		}
	})
}

func FuzzOpenSaved(f *testing.F) {
	_, _, saved := sealedSample(f)
	asJSON, _ := json.Marshal(saved)
	for _, seed := range [][]byte{[]byte(saved.Signed), asJSON, []byte(saved.Signed[:60]), []byte("{}")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		c, err := OpenSaved(file)
		if err == nil && c.Key == saved.Key && (c.Org != saved.Org || c.Size == saved.Size && c.root != saved.root || c.Size > saved.Size) {
			t.Fatalf("a checkpoint that was never signed passed: %q", file)
		}
	})
}
