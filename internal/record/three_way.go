package record

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/textdiff"
)

// mergeStale sets a stale edit's result to the three-way merge, if there is one. Otherwise the result stays
// the agent's own text, and approving it is an Overwrite. body and fields are nil where the agent left them alone.
func (p *planner) mergeStale(s *step, base *Version, body *string, fields jsontext.Value) {
	if base == nil {
		p.conflict("The version that the agent read is not known. Approving overwrites the record as shown.")
		return
	}
	merged, clean := p.head.Document, true
	if body != nil {
		merged.Body, clean = textdiff.Merge(base.Body, p.head.Body, *body)
	}
	if fields != nil && clean {
		merged.Fields, clean = mergeFields(base.Fields, p.head.Fields, fields)
	}
	if !clean {
		p.conflict("The agent's edit overlaps a later one. Approving overwrites the later edit: the removed lines below would be lost.")
		return
	}
	s.after = merged
	p.warnings = append(p.warnings, "Its edit does not overlap the later ones, so they are merged as shown.")
}

// mergeFields merges two edits of a JSON object member by member, keeping the order of ours.
func mergeFields(base, ours, theirs jsontext.Value) (jsontext.Value, bool) {
	if bytes.Equal(base, ours) {
		return theirs, true
	}
	ourMembers, theirMembers := change.Members(ours), change.Members(theirs)
	was, our, their := byName(change.Members(base)), byName(ourMembers), byName(theirMembers)
	var merged bytes.Buffer
	encoder := jsontext.NewEncoder(&merged, jsontext.PreserveRawStrings(true))
	err := encoder.WriteToken(jsontext.BeginObject)
	done := map[string]bool{}
	for _, member := range slices.Concat(ourMembers, theirMembers) {
		name := member.Name
		if done[name] {
			continue
		}
		done[name] = true
		value := our[name]
		switch {
		case bytes.Equal(our[name], was[name]):
			value = their[name]
		case !bytes.Equal(their[name], was[name]) && !bytes.Equal(their[name], our[name]):
			return nil, false
		}
		if value != nil {
			err = cmp.Or(err, encoder.WriteToken(jsontext.String(name)), encoder.WriteValue(value))
		}
	}
	err = cmp.Or(err, encoder.WriteToken(jsontext.EndObject))
	return bytes.TrimSpace(merged.Bytes()), err == nil && merged.Len() <= change.MaxBody
}

func byName(members []change.Member) map[string]jsontext.Value {
	values := make(map[string]jsontext.Value, len(members))
	for _, member := range members {
		values[member.Name] = member.Value
	}
	return values
}
