package upstream

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
)

// keywords is one JSON Schema, or a map from names to schemas.
type keywords map[string]jsontext.Value

// keywordsOf reads anything but an object, such as the schema true, as the empty schema.
func keywordsOf(value jsontext.Value) keywords {
	k := keywords{}
	for _, member := range change.Members(value) {
		k[member.Name] = member.Value
	}
	return k
}

func listOf(value jsontext.Value) (list []jsontext.Value) {
	if json.Unmarshal(value, &list) != nil {
		return nil
	}
	return list
}

var choices = []string{"allOf", "anyOf", "oneOf"}

// SafeSchema rewrites an input schema into one that every client takes: an object at the root with no choice there,
// no schema that is a boolean, and no list of types. It may accept more than the original; the upstream checks its own input.
func SafeSchema(schema jsontext.Value) jsontext.Value {
	root := keywordsOf(schema)
	properties, required := keywords{}, []string{}
	absorb := func(part keywords, always bool) {
		for _, each := range []keywords{part, root.referredBy(part)} {
			for name, property := range keywordsOf(each["properties"]) {
				if properties[name] == nil {
					properties[name] = property
				}
			}
			var names []string
			if always && json.Unmarshal(each["required"], &names) == nil {
				required = append(required, names...)
			}
		}
	}
	absorb(root, true)
	for _, choice := range choices {
		for _, branch := range listOf(root[choice]) {
			absorb(keywordsOf(branch), choice == "allOf")
		}
	}
	for _, refused := range slices.Concat(choices, []string{"$ref", "not", "enum", "const", "if", "then", "else", "required"}) {
		delete(root, refused)
	}
	root["type"], root["properties"] = jsontext.Value(`"object"`), change.Encode(properties)
	if slices.Sort(required); len(required) > 0 {
		root["required"] = change.Encode(slices.Compact(required))
	}
	return plain(change.Encode(root))
}

// referredBy is the root's definition that a schema's $ref names, if there is one.
func (k keywords) referredBy(schema keywords) keywords {
	var ref string
	if json.Unmarshal(schema["$ref"], &ref) != nil {
		return nil
	}
	place, name, _ := strings.Cut(strings.TrimPrefix(ref, "#/"), "/")
	return keywordsOf(keywordsOf(k[place])[name])
}

func plain(schema jsontext.Value) jsontext.Value {
	k := keywordsOf(schema)
	// The header is the upstream's own to ask for; an agent's client would send it to Countersign.
	delete(k, "x-mcp-header")
	for keyword, value := range k {
		switch keyword {
		case "properties", "patternProperties", "$defs", "definitions":
			named := keywordsOf(value)
			maps.DeleteFunc(named, func(_ string, each jsontext.Value) bool { return each.Kind() == 'f' })
			for name, each := range named {
				named[name] = plain(each)
			}
			k[keyword] = change.Encode(named)
		case "items", "prefixItems", "allOf", "anyOf", "oneOf":
			k[keyword] = plainEach(value)
		case "additionalProperties", "not", "if", "then", "else":
			if value.Kind() == '{' {
				k[keyword] = plain(value)
			}
		}
	}
	k.settleType()
	return change.Encode(k)
}

func plainEach(value jsontext.Value) jsontext.Value {
	if value.Kind() != '[' {
		return plain(value)
	}
	list := listOf(value)
	for i := range list {
		list[i] = plain(list[i])
	}
	return change.Encode(list)
}

// settleType turns a list of types into the one that is not null, or else into a choice.
func (k keywords) settleType() {
	if k["type"].Kind() != '[' {
		return
	}
	types := slices.DeleteFunc(listOf(k["type"]), func(t jsontext.Value) bool { return string(t) == `"null"` })
	delete(k, "type")
	switch {
	case len(types) == 1:
		k["type"] = types[0]
	case len(types) > 1 && k["anyOf"] == nil:
		branches := make([]keywords, len(types))
		for i := range types {
			branches[i] = keywords{"type": types[i]}
		}
		k["anyOf"] = change.Encode(branches)
	}
}
