package kind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/change/changetest"
	"countersign/internal/id"
	"countersign/internal/kind"
	"countersign/internal/policy"
	"countersign/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func read(org *changetest.Org) (kinds map[string]change.Kind) {
	org.Send(func(b *pgx.Batch) { kind.Queue(b, org.ID, &kinds) })
	return kinds
}

func TestANewOrgsKinds(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	var listed []kind.Kind
	org.Send(func(b *pgx.Batch) {
		kind.QueueDefaults(b, org.ID)
		kind.QueueList(b, org.ID, &listed)
	})
	var got []string
	for _, k := range listed {
		got = append(got, fmt.Sprint(k.Name, " ", k.Structural, string(k.Schema)))
	}
	if want := "automation true, cell true, invoice false, note false, playbook true, role true, space true"; strings.Join(got, ", ") != want {
		t.Errorf("got %v", got)
	}
	if kinds := read(org); !kinds["role"].Structural || kinds["note"].Check != nil || len(read(org.Neighbour())) != 0 {
		t.Errorf("got %+v", kinds)
	}
}

func TestParseName(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{" Invoice ": "invoice", "Re\u0301sume\u0301": "r\u00e9sum\u00e9", "Credit Note": "credit note", "v1.a_b-c": "v1.a_b-c"} {
		if got, err := kind.ParseName("kind", raw); err != nil || got != want {
			t.Errorf("%q: got %q, %v", raw, got, err)
		}
	}
	for _, raw := range []string{"", "\u200d", "a/b", "a*", "a\nb", strings.Repeat("a", 101)} {
		_, err := kind.ParseName("kind", raw)
		changetest.WantInvalid(t, err, "kind")
	}
}

func TestDefineKind(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	const define = `{"name":"Bill","structural":true,"schema":{"required":["total"],"properties":{"total":{"type":"number"}}}}`
	plan := org.Plan(kind.Target, define)
	if touch := plan.Touches[0]; touch.Needs != change.Editor || touch.Effects != policy.EffectSchema || !strings.Contains(string(change.Encode(plan.Preview())), "total (number, required)") {
		t.Errorf("touch %+v, preview %s", touch, change.Encode(plan.Preview()))
	}
	org.Apply(kind.Target, define)
	again := org.Plan(kind.Target, define)
	if !again.Unchanged || again.Base == plan.Base || again.Touches[0].Needs != change.Admin || !org.Plan(kind.Target, `{"name":"bill"}`).Unchanged {
		t.Errorf("defining it again: %+v", again)
	}
	if warnings := org.Plan(kind.Target, `{"name":"bill","structural":false}`).Preview().Warnings; len(warnings) != 1 {
		t.Errorf("warnings %q", warnings)
	}

	check := read(org)["bill"].Check
	if err := check([]byte(`{"total":12.50}`)); err != nil {
		t.Error(err)
	}
	for _, fields := range []string{``, `{}`, `{"total":"` + strings.Repeat("x", 5000) + `"}`} {
		err := check([]byte(fields))
		if changetest.WantInvalid(t, err, "fields"); !strings.Contains(fmt.Sprint(err), "total") {
			t.Errorf("%v does not name total", err)
		}
	}

	detail := org.Apply(kind.Target, `{"name":"bill","schema":null}`)
	if bill := read(org)["bill"]; bill.Check != nil || !bill.Structural || !strings.HasSuffix(string(detail), `"after":{"name":"bill","structural":true}}`) {
		t.Errorf("after clearing the schema: %+v, detail %s", bill, detail)
	}
}

func TestAStoredSchemaThatDoesNotCompileRefusesAllFieldsUntilReplaced(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	for i, stored := range []string{`{"$ref":"#"}`, `{`, ``} {
		name := fmt.Sprint("bill", i)
		org.Exec(`INSERT INTO kinds VALUES ($1, $2, $3, false)`, name, stored)
		changetest.WantInvalid(t, read(org)[name].Check([]byte(`{}`)), "fields")
		var listed []kind.Kind
		org.Send(func(b *pgx.Batch) { kind.QueueList(b, org.ID, &listed) })
		if !change.Encode(listed).IsValid() {
			t.Errorf("%q spoils the list", stored)
		}
		org.Apply(kind.Target, `{"name":"`+name+`","schema":{}}`)
		if err := read(org)[name].Check([]byte(`{}`)); err != nil {
			t.Error(err)
		}
	}
}

func TestASchemaMayDescribeATree(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	org.Apply(kind.Target, `{"name":"tree","schema":{"$ref":"#/$defs/node","$defs":{"node":{"type":"object","properties":{
		"left":{"$ref":"#"},"right":{"$ref":"#"},"more":{"items":{"$ref":"#/$defs/node"}}}}}}}`)
	check := read(org)["tree"].Check
	if err := check([]byte(`{"left":{"more":[{"right":{}}]}}`)); err != nil {
		t.Error(err)
	}
	changetest.WantInvalid(t, check([]byte(`{"left":{"more":[{"right":7}]}}`)), "fields")
}

func TestUnusableSchemasAreRefused(t *testing.T) {
	t.Parallel()
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	for _, schema := range []string{
		`7`, `{"type":"text"}`, `{"required":"a"}`, `{"pattern":"("}`, `{"allOf":[null]}`, `{"properties":{"a":null}}`, `{"multipleOf":0.01}`,
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`,
		`{"$ref":"other.json"}`, `{"$ref":"#/$defs/missing"}`, `{"$dynamicRef":"#a","$dynamicAnchor":"a"}`, `{"$defs":{"a":{"$id":"a"}}}`,
		`{"$ref":"#"}`, `{"not":{"$ref":"#"}}`, `{"dependencies":{"a":{"$ref":"#"}}}`,
		`{"properties":{"x":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"$ref":"#/$defs/a"}}}`,
		`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`,
		`{"$ref":"#/$defs/d0","$defs":{` + doubling.String() + `"d40":{}}}`,
		`{"title":"` + strings.Repeat("x", kind.MaxSchema) + `"}`,
	} {
		changetest.WantRefused(t, kind.Target, `{"name":"bill","schema":`+schema+`}`, "schema")
	}
}

func TestAKeywordOfTheWrongTypeIsNamed(t *testing.T) {
	t.Parallel()
	for schema, want := range map[string]string{
		`{"title":"a","properties":{"id":{},"total":{"type":"number","minimum":"5"}}}`: "properties.total.minimum has",
		`{"items":{"maxLength":"20"}}`:               "items.maxLength has",
		`{"properties":{"title":{"required":true}}}`: "properties.title.required has",
		`{"properties":{"title":"string"}}`:          "properties.title has",
	} {
		_, err := kind.Target(id.Org{}, new(change.With(change.OpDefineKind, kind.Patch{Name: "bill", Schema: []byte(schema)})))
		if !strings.Contains(fmt.Sprint(err), ": "+want) {
			t.Errorf("%s gives %v", schema, err)
		}
	}
}

func TestEverySpellingOfADraftHolds(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	for _, draft := range []string{"http://json-schema.org/draft-07/schema", "https://json-schema.org/draft-07/schema#", "http://json-schema.org/draft/2020-12/schema#"} {
		org.Apply(kind.Target, `{"name":"bill","schema":{"$schema":"`+draft+`","required":["total"]}}`)
		if check := read(org)["bill"].Check; check([]byte(`{"total":1}`)) != nil || check([]byte(`{}`)) == nil {
			t.Errorf("%s does not hold", draft)
		}
	}
}
