package upstream

import (
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
)

// shape is what one JSON Schema says of names.
type shape struct {
	properties []property
	items      []*shape // of a list's elements
	unnamed    []*shape // of the members that are not among properties
	branches   []*shape // of the same value
	ref        jsontext.Pointer
}

type property struct {
	name, folded string
	shape        *shape
}

// shapes holds the parts of one schema, each under the $ref that leads to it.
type shapes map[jsontext.Pointer]*shape

func (all shapes) add(at jsontext.Pointer, schema jsontext.Value) *shape {
	s := new(shape)
	all[at] = s
	for _, keyword := range change.Members(schema) {
		place := at.AppendToken(keyword.Name)
		switch keyword.Name {
		case "$ref":
			s.ref = fragment(keyword.Value)
		case "$anchor":
			all["#"+fragment(keyword.Value)] = s
		case "$defs", "definitions":
			all.addNamed(place, keyword.Value)
		case "properties":
			s.properties = all.addNamed(place, keyword.Value)
		case "patternProperties":
			for _, p := range all.addNamed(place, keyword.Value) {
				s.unnamed = append(s.unnamed, p.shape)
			}
		case "additionalProperties":
			s.unnamed = append(s.unnamed, all.add(place, keyword.Value))
		case "items", "prefixItems":
			s.items = append(s.items, all.addEach(place, keyword.Value)...)
		case "allOf", "anyOf", "oneOf", "then", "else":
			s.branches = append(s.branches, all.addEach(place, keyword.Value)...)
		}
	}
	return s
}

func (all shapes) addNamed(at jsontext.Pointer, schemas jsontext.Value) (named []property) {
	for _, member := range change.Members(schemas) {
		named = append(named, property{member.Name, foldCase(member.Name), all.add(at.AppendToken(member.Name), member.Value)})
	}
	return named
}

// addEach takes one schema, or a list of them.
func (all shapes) addEach(at jsontext.Pointer, schemas jsontext.Value) (added []*shape) {
	if schemas.Kind() != '[' {
		return []*shape{all.add(at, schemas)}
	}
	for i, schema := range listOf(schemas) {
		added = append(added, all.add(at.AppendToken(strconv.Itoa(i)), schema))
	}
	return added
}

// fragment reads a reference, with or without percent signs as escapes.
func fragment(value jsontext.Value) jsontext.Pointer {
	var text string
	_ = json.Unmarshal(value, &text) // anything but a string leads nowhere
	if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	return jsontext.Pointer(text)
}
