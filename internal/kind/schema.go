package kind

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"countersign/internal/change"
	"countersign/internal/fault"
)

const (
	// MaxSchema is the most bytes that a kind's schema may have.
	MaxSchema = 64 << 10
	// maxPasses is the most subschemas that may apply to one value. References multiply them.
	maxPasses = 300
)

// drafts gives the library's spelling of each $schema, which people write with either scheme and with or without a #.
var drafts = map[string]string{
	"":                                     "",
	"json-schema.org/draft/2020-12/schema": "https://json-schema.org/draft/2020-12/schema",
	"json-schema.org/draft-07/schema":      "http://json-schema.org/draft-07/schema#",
}

type schema struct{ resolved *jsonschema.Resolved }

// compile accepts a schema only if it stands alone and checking against it ends in good time.
func compile(raw jsontext.Value) (*schema, error) {
	if len(raw) > MaxSchema {
		return nil, fault.TooLarge("schema", "schema is %d bytes long; the limit is %d.", len(raw), MaxSchema)
	}
	resolved, err := resolve(raw)
	if err != nil {
		return nil, fault.Invalid("schema", "schema cannot be used: %s.", brief(err))
	}
	return &schema{resolved}, nil
}

func resolve(raw jsontext.Value) (*jsonschema.Resolved, error) {
	root := new(jsonschema.Schema)
	if root.UnmarshalJSON(raw) != nil {
		return nil, fmt.Errorf("%s has a value of the wrong type", strings.Join(misfit(raw, "", ""), "."))
	}
	var known bool
	address := strings.TrimPrefix(strings.TrimPrefix(root.Schema, "https://"), "http://")
	if root.Schema, known = drafts[strings.TrimSuffix(address, "#")]; !known {
		return nil, errors.New("$schema must name draft 2020-12 or draft-07")
	}
	g := graph{root: root, parts: map[*jsonschema.Schema]parts{}, passes: map[visit]int{}}
	if err := g.add(root); err != nil {
		return nil, err
	}
	for depth := 0; depth <= change.MaxJSONDepth; depth++ {
		passes := g.count(visit{root, depth})
		if passes > maxPasses {
			return nil, fmt.Errorf("a $ref goes round in a circle, or more than %d subschemas apply to one value", maxPasses)
		}
		if passes == 0 {
			break
		}
	}
	return root.Resolve(nil)
}

// misfit leads to the innermost member that keeps a schema from being read, which the library does not name.
// The object stands between the texts before and after.
func misfit(object jsontext.Value, before, after string) []string {
	for _, member := range change.Members(object) {
		before, after := before+"{"+string(change.Encode(member.Name))+":", "}"+after
		reads := func(value string) bool {
			return new(jsonschema.Schema).UnmarshalJSON([]byte(before+value+after)) == nil
		}
		switch {
		case reads(string(member.Value)):
		case reads("{}"):
			return append([]string{member.Name}, misfit(member.Value, before, after)...)
		default:
			return []string{member.Name}
		}
	}
	return nil
}

func (s *schema) check(fields jsontext.Value) error {
	value := map[string]any{}
	if len(fields) > 0 {
		if err := json.Unmarshal(fields, &value); err != nil {
			return err
		}
	}
	return s.resolved.Validate(value)
}

var outerSteps = regexp.MustCompile(`^(validating \S+: )*validating (root: )?`)

// brief keeps the innermost step of the library's message, which may quote a whole value.
func brief(err error) string {
	return fmt.Sprintf("%.300s", outerSteps.ReplaceAllString(err.Error(), ""))
}

// parts are a schema's subschemas, by what they apply to.
type parts struct {
	same     []*jsonschema.Schema // the value itself
	oneChild []*jsonschema.Schema // each a different member or item
	anyChild []*jsonschema.Schema
}

type visit struct {
	schema *jsonschema.Schema
	depth  int
}

type graph struct {
	root   *jsonschema.Schema
	parts  map[*jsonschema.Schema]parts
	passes map[visit]int
}

func values(m map[string]*jsonschema.Schema) []*jsonschema.Schema {
	return slices.Collect(maps.Values(m))
}

func present(schemas ...*jsonschema.Schema) []*jsonschema.Schema {
	return slices.DeleteFunc(schemas, func(s *jsonschema.Schema) bool { return s == nil })
}

// add checks a schema and all inside it, and notes their parts.
func (g *graph) add(s *jsonschema.Schema) error {
	if err := g.checkKeywords(s); err != nil {
		return err
	}
	p := parts{
		same: slices.Concat(s.AllOf, s.AnyOf, s.OneOf, present(s.Not, s.If, s.Then, s.Else), values(s.DependentSchemas), values(s.DependencySchemas)),
		oneChild: slices.Concat(values(s.Properties), s.PrefixItems, s.ItemsArray,
			present(s.AdditionalProperties, s.Items, s.AdditionalItems)),
		anyChild: append(values(s.PatternProperties), present(s.Contains, s.PropertyNames, s.UnevaluatedItems, s.UnevaluatedProperties)...),
	}
	for _, inner := range slices.Concat(p.same, p.oneChild, p.anyChild, values(s.Defs), values(s.Definitions), present(s.ContentSchema)) {
		if err := g.add(inner); err != nil {
			return err
		}
	}
	if s.Ref != "" {
		target := g.target(s.Ref)
		if target == nil {
			return fmt.Errorf(`$ref must be "#" or name one of this schema's own definitions, as in "#/$defs/line", and %q does not`, s.Ref)
		}
		p.same = append(p.same, target)
	}
	g.parts[s] = p
	return nil
}

func (g *graph) checkKeywords(s *jsonschema.Schema) error {
	switch {
	case s == nil:
		return errors.New("null is not a schema")
	case s.DynamicRef != "":
		return errors.New("$dynamicRef is not supported")
	case s.ID != "" && s != g.root:
		return errors.New("$id is supported only at the top")
	// The library divides in binary, and would find that 0.07 is no multiple of 0.01.
	case s.MultipleOf != nil && (*s.MultipleOf < 1 || *s.MultipleOf != math.Trunc(*s.MultipleOf)):
		return errors.New("multipleOf must be a whole number above 0")
	}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("type must be object, array, string, number, integer, boolean or null, not %q", name)
		}
	}
	return nil
}

func (g *graph) target(ref string) *jsonschema.Schema {
	if ref == "#" {
		return g.root
	}
	for prefix, definitions := range map[string]map[string]*jsonschema.Schema{"#/$defs/": g.root.Defs, "#/definitions/": g.root.Definitions} {
		if name, ok := strings.CutPrefix(ref, prefix); ok && !strings.ContainsAny(name, "/~%") {
			return definitions[name]
		}
	}
	return nil
}

// count is the most subschemas that can apply to one value at the given depth below the schema's own.
// It stops just past maxPasses, which is also what a circle counts as.
func (g *graph) count(v visit) int {
	if n, seen := g.passes[v]; seen {
		return n
	}
	g.passes[v] = maxPasses + 1
	p, n := g.parts[v.schema], 1
	if v.depth > 0 {
		n = 0
		for _, s := range p.oneChild {
			n = max(n, g.count(visit{s, v.depth - 1}))
		}
		for _, s := range p.anyChild {
			n += g.count(visit{s, v.depth - 1})
		}
	}
	for _, s := range p.same {
		n += g.count(visit{s, v.depth})
	}
	g.passes[v] = min(n, maxPasses+1)
	return g.passes[v]
}
