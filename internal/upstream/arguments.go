package upstream

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// maxNameSteps bounds the work on one call: under a schema that refers to itself, each argument can meet all of it.
const maxNameSteps = 1_000_000

// CheckNames refuses "Path" where the tool takes "path", or the two side by side where it names neither:
// a rule would read one, and an upstream that ignores case the other.
func (d *Definition) CheckNames(args jsontext.Value) error {
	check := nameCheck{shapes: shapes{}}
	return check.values([]*shape{check.shapes.add("#", d.InputSchema)}, []jsontext.Value{args}, true)
}

type nameCheck struct {
	shapes shapes
	steps  int
}

// values checks all the values of one place together, so that a long list does not multiply the work on its schema.
// Below the top, names that the schema does not know are data, such as the keys of a map, and may differ only in case.
func (c *nameCheck) values(candidates []*shape, values []jsontext.Value, top bool) error {
	if len(candidates) == 0 || len(values) == 0 {
		return nil
	}
	known := c.unite(candidates)
	if c.steps > maxNameSteps {
		return fault.Invalid("payload", "The arguments have too many nested parts to check against the tool's schema. Send fewer in one call.")
	}
	within := map[string][]jsontext.Value{}
	var items, unnamed []jsontext.Value
	for _, value := range values {
		if value.Kind() == '[' && len(known.items) > 0 {
			items = appendNested(items, listOf(value)...)
		}
		for _, member := range change.Members(value) {
			folded := foldCase(member.Name)
			switch other, clash := known.spellings[folded]; {
			case known.properties[member.Name] != nil:
				within[member.Name] = appendNested(within[member.Name], member.Value)
			case clash:
				return fault.Invalid("payload", "The argument %.100q differs only in case from %.100q. Send only the name that the tool takes.", member.Name, other)
			default:
				if unnamed = appendNested(unnamed, member.Value); top {
					known.spellings[folded] = member.Name
				}
			}
		}
	}
	for name, inner := range within {
		if err := c.values(known.properties[name], inner, false); err != nil {
			return err
		}
	}
	if err := c.values(known.unnamed, unnamed, false); err != nil {
		return err
	}
	return c.values(known.items, items, false)
}

// union is all that some shapes say of one place. It does not matter which branch of a choice a value fits.
type union struct {
	properties     map[string][]*shape
	spellings      map[string]string // of the properties, by folded name
	items, unnamed []*shape
}

func (c *nameCheck) unite(candidates []*shape) union {
	u := union{properties: map[string][]*shape{}, spellings: map[string]string{}}
	seen := map[*shape]bool{}
	var take func(s *shape)
	take = func(s *shape) {
		if c.steps++; s == nil || seen[s] {
			return
		}
		seen[s] = true
		c.steps += len(s.properties) + len(s.items) + len(s.unnamed)
		for _, p := range s.properties {
			u.properties[p.name], u.spellings[p.folded] = append(u.properties[p.name], p.shape), p.name
		}
		u.items, u.unnamed = append(u.items, s.items...), append(u.unnamed, s.unnamed...)
		take(c.shapes[s.ref])
		for _, branch := range s.branches {
			take(branch)
		}
	}
	for _, s := range candidates {
		take(s)
	}
	return u
}

// appendNested adds the objects and lists among values.
func appendNested(to []jsontext.Value, values ...jsontext.Value) []jsontext.Value {
	for _, value := range values {
		if kind := value.Kind(); kind == '{' || kind == '[' {
			to = append(to, value)
		}
	}
	return to
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }
