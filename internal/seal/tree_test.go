package seal

import (
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/id"
)

// rootOf is the tree hash as RFC 6962 defines it.
func rootOf(leaves []tlog.Hash) tlog.Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	split := 1
	for 2*split < len(leaves) {
		split *= 2
	}
	return tlog.NodeHash(rootOf(leaves[:split]), rootOf(leaves[split:]))
}

func TestTheStoredEdgeGivesTheRootOfTheWholeTree(t *testing.T) {
	var leaves []tlog.Hash
	var stored []byte
	for n := range int64(300) {
		loaded := tree{size: n}
		loaded.loadPeaks(stored)
		leaves = append(leaves, tlog.RecordHash(strconv.AppendInt(nil, n, 10)))
		loaded.add(leaves[n])
		if stored = loaded.storedPeaks(); loaded.root() != rootOf(leaves) {
			t.Fatalf("wrong root at %d leaves", n+1)
		}
	}
}

// If these bytes change, every trail that was sealed before stops verifying.
func TestTheBytesOfALeafNeverChange(t *testing.T) {
	one := [16]byte{15: 1}
	encoded, err := (&event{
		Org: one, ID: one, At: time.Date(2027, 1, 2, 3, 4, 5, 600_000, time.UTC), Action: "a", Account: one, Agent: one, Connection: one,
		Session: "<é\u2028\"\\\x1f>", Op: "o", Target: "t", Proposal: one, Outcome: "u", Because: "b", RestrictedTo: one, Records: []id.Record{one},
		Paths: []string{""}, Kinds: []string{"k"}, Facts: []int64{1 << 50}, Tool: "l", Rules: []id.Rule{one}, Detail: jsontext.Value(`{"z" : 1.0, "z": "\u00e9"}`),
	}).encode()
	const i = `"00000000-0000-0000-0000-000000000001"`
	const want = `{"org_id":` + i + `,"id":` + i + `,"at":"2027-01-02T03:04:05.0006Z","action":"a","account_id":` + i + `,"agent_id":` + i +
		`,"connection_id":` + i + `,"session":"<é` + "\u2028" + `\"\\\u001f>","op":"o","target":"t","proposal_id":` + i + `,"outcome":"u","because":"b",` +
		`"restricted_to":` + i + `,"records":[` + i + `],"paths":[""],"kinds":["k"],"facts":[1125899906842624],"tool":"l","rules":[` + i +
		`],"detail":{"z":1.0,"z":"\u00e9"}}`
	if err != nil || string(encoded) != want {
		t.Errorf("got %s, %v", encoded, err)
	}
}
