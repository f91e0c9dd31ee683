package seal

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/id"
)

const checkpointLayout = "countersign/%s\n%d\n%s\ntime %s\nkey %s\n"

// Checkpoint is a signed statement of how long an org's trail was, and of its root hash.
type Checkpoint struct {
	Org    id.Org    `json:"org_id"`
	Size   int64     `json:"size" doc:"How many events it covers."`
	At     time.Time `json:"at" doc:"When the last of them was sealed."`
	Key    string    `json:"key" doc:"The public key that signed it."`
	Signed string    `json:"checkpoint" doc:"The signed note. Save this, outside the database."`

	root tlog.Hash
}

type signer struct {
	note.Signer
	public string
}

func newSigner(seed []byte) (s signer, err error) {
	private, public, err := note.GenerateKey(bytes.NewReader(seed), "countersign")
	if err != nil {
		return s, err
	}
	s.public = public
	s.Signer, err = note.NewSigner(private)
	return s, err
}

func (s signer) sign(org id.Org, t *tree, now time.Time) (string, error) {
	text := fmt.Sprintf(checkpointLayout, org, t.size, t.root(), now.UTC().Format(time.RFC3339), s.public)
	signed, err := note.Sign(&note.Note{Text: text}, s)
	return string(signed), err
}

// OpenSaved reads and checks a saved checkpoint: a file that holds the note or the JSON of a Checkpoint.
func OpenSaved(file []byte) (*Checkpoint, error) {
	var saved Checkpoint
	if json.Unmarshal(file, &saved) != nil {
		saved.Signed = string(file)
	}
	return openCheckpoint(saved.Signed)
}

// openCheckpoint reads a signed note and checks it against the key that it names. Whether to trust that key is the caller's to say.
func openCheckpoint(signed string) (*Checkpoint, error) {
	c := new(Checkpoint)
	for line := range strings.Lines(strings.TrimSpace(signed)) {
		c.Signed += strings.TrimSpace(line) + "\n"
	}
	var org, root, at string
	if _, err := fmt.Sscanf(c.Signed, checkpointLayout, &org, &c.Size, &root, &at, &c.Key); err != nil {
		return nil, errors.New("it is not a checkpoint as countersign audit checkpoint prints one")
	}
	verifier, err := note.NewVerifier(c.Key)
	if err == nil {
		_, err = note.Open([]byte(c.Signed), note.VerifierList(verifier))
	}
	if err != nil {
		return nil, errors.New("its signature does not fit its text, so one of them was altered")
	}
	c.root, err = tlog.ParseHash(root)
	return c, errors.Join(err, c.Org.UnmarshalText([]byte(org)), c.At.UnmarshalText([]byte(at)))
}
