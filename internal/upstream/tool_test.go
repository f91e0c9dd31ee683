package upstream

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func TestSafeSchema(t *testing.T) {
	t.Parallel()
	const empty = `{"properties":{},"type":"object"}`
	for _, c := range []struct{ name, given, want string }{
		{"none", `null`, empty},
		{"true", `true`, empty},
		{"not an object", `{"type":"string","properties":7,"required":"a"}`, empty},
		{
			"booleans", `{"properties":{"a":true,"b":false,"c":{"type":"array","items":true}},"additionalProperties":false}`,
			`{"additionalProperties":false,"properties":{"a":{},"c":{"items":{},"type":"array"}},"type":"object"}`,
		},
		{
			"lists of types", `{"type":["object","null"],"properties":{"a":{"type":["null","string"]},"b":{"type":["string","number"]}}}`,
			`{"properties":{"a":{"type":"string"},"b":{"anyOf":[{"type":"string"},{"type":"number"}]}},"type":"object"}`,
		},
		{
			"choices at the root", `{"oneOf":[{"properties":{"a":{}},"required":["a"]}],"allOf":[{"properties":{"b":{}},"required":["b"]}]}`,
			`{"properties":{"a":{},"b":{}},"required":["b"],"type":"object"}`,
		},
		{
			"a reference at the root", `{"$ref":"#/$defs/In","$defs":{"In":{"properties":{"a":true},"required":["a"]}}}`,
			`{"$defs":{"In":{"properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"],"type":"object"}`,
		},
		{
			"data that looks like keywords", `{"properties":{"type":{"default":{"type":["a"],"items":true},"x-mcp-header":"T"}}}`,
			`{"properties":{"type":{"default":{"type":["a"],"items":true}}},"type":"object"}`,
		},
	} {
		got := SafeSchema(jsontext.Value(c.given))
		if again := SafeSchema(got); string(got) != c.want || string(again) != c.want {
			t.Errorf("%s:\n  got %s\n then %s\n want %s", c.name, got, again, c.want)
		}
	}
}

func TestToolNamesAreSafeAndApart(t *testing.T) {
	t.Parallel()
	safe := regexp.MustCompile(`^mail_[A-Za-z0-9_-]{0,37}$`)
	rapid.Check(t, func(t *rapid.T) {
		own := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z._]{30,60}`)).Draw(t, "own")
		if name := ToolName("mail", own+"."); !safe.MatchString(name) || name == ToolName("mail", own+"_") || name == ToolName("mail", own+"/") {
			t.Fatalf("%q became %q", own, name)
		}
	})
	if name := ToolName("fs", "write_file"); name != "fs_write_file" {
		t.Errorf("a plain name became %q", name)
	}
}

func TestArgumentsAreSpeltAsTheToolHasThem(t *testing.T) {
	t.Parallel()
	tool := Definition{InputSchema: jsontext.Value(`{"properties":{"to":{},"id":{},"ID":{},"env":{"type":"object"},
		"edits":{"items":{"properties":{"path":{}}}},"message":{"properties":{"subject":{}}}}}`)}
	for args, allowed := range map[string]bool{
		`{"to":1,"id":2,"ID":3,"other":4}`:      true,
		`{"env":{"path":1,"PATH":2}}`:           true,
		`{"edits":[{"path":1},{"path":2},7]}`:   true,
		`{"To":1}`:                              false,
		`{"to":1,"TO":2}`:                       false,
		`{"other":1,"Other":2}`:                 false,
		`{"edits":[{"path":1},{"Path":2}]}`:     false,
		`{"message":{"subject":1,"ſubject":2}}`: false,
	} {
		if err := tool.CheckNames(jsontext.Value(args)); (err == nil) != allowed {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestTheCheckOfSpellingFollowsReferencesAndChoices(t *testing.T) {
	t.Parallel()
	tool := Definition{InputSchema: SafeSchema(jsontext.Value(`{
		"$defs": {"Mail": {"$anchor": "mail", "properties": {"to": {}}}, "A/ B": {"$ref": "#/$defs/Mail"}, "Loop": {"$ref": "#/$defs/Loop"}},
		"properties": {
			"direct": {"$ref": "#/$defs/Mail"}, "chained": {"$ref": "#/$defs/A~1%20B"}, "anchored": {"$ref": "#mail"},
			"optional": {"anyOf": [{"$ref": "#/$defs/Mail"}, {"type": "null"}]}, "sibling": {"$ref": "#/properties/optional/anyOf/0"},
			"list": {"items": {"$ref": "#/$defs/Mail"}}, "pair": {"prefixItems": [{}, {"$ref": "#/$defs/Mail"}]},
			"map": {"additionalProperties": {"$ref": "#/$defs/Mail"}}, "again": {"$ref": "#"},
			"loop": {"allOf": [{"$ref": "#/$defs/Loop"}, {"$ref": "#/nowhere"}, {"$ref": 7}, {"$ref": "#/$defs/Mail"}]}}}`))}
	for _, layout := range []string{
		`{"direct":%s}`, `{"chained":%s}`, `{"anchored":%s}`, `{"optional":%s}`, `{"sibling":%s}`, `{"list":[{},%s]}`, `{"pair":[1,%s]}`,
		`{"map":{"key":{},"KEY":%s}}`, `{"again":{"again":{"direct":%s}}}`, `{"loop":%s}`,
	} {
		for mail, allowed := range map[string]bool{`{"to":1}`: true, `{"To":1}`: false} {
			args := fmt.Sprintf(layout, mail)
			if err := tool.CheckNames(jsontext.Value(args)); (err == nil) != allowed {
				t.Errorf("%s: %v", args, err)
			}
		}
	}
}

func TestTheCheckOfSpellingIsBounded(t *testing.T) {
	t.Parallel()
	tree := `{}`
	for range 12 {
		tree = `{"left":` + tree + `,"right":` + tree + `}`
	}
	for branches, allowed := range map[int]bool{10: true, 1000: false} {
		tool := Definition{InputSchema: jsontext.Value(`{"properties":{"left":{"$ref":"#"},"right":{"$ref":"#"}},"anyOf":[{}` + strings.Repeat(",{}", branches) + `]}`)}
		if err := tool.CheckNames(jsontext.Value(tree)); (err == nil) != allowed {
			t.Errorf("with %d branches: %v", branches, err)
		}
	}
}
