package kind

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// ActionDefined names the event of an applied define_kind.
const ActionDefined change.Action = "kind_defined"

// Patch is the payload of define_kind. What it leaves out stays as it is.
type Patch struct {
	Name       string         `json:"name"`
	Schema     jsontext.Value `json:"schema,omitzero" doc:"A JSON Schema for the fields, or null for none."`
	Structural *bool          `json:"structural,omitzero"`
}

// Target handles define_kind.
func Target(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[Patch](c)
	if err != nil {
		return nil, err
	}
	if patch.Name, err = ParseName("name", patch.Name); err != nil {
		return nil, err
	}
	if patch.Schema != nil && patch.Schema.Kind() != 'n' {
		if patch.Schema, err = change.ParseObject("schema", patch.Schema); err != nil {
			return nil, err
		}
		if _, err := compile(patch.Schema); err != nil {
			return nil, err
		}
	}
	c.Payload = change.Encode(patch)
	return &job{org: org, patch: patch}, nil
}

type job struct {
	org     id.Org
	patch   Patch
	present *Kind
}

func (j *job) Locks() change.Locks { return change.Locks{Org: true} }

func (j *job) Read(b *pgx.Batch) {
	b.Queue(selectKinds+` AND name = $2`, j.org, j.patch.Name).Query(func(rows pgx.Rows) error {
		kinds, err := pgx.CollectRows(rows, scan)
		if j.present = nil; len(kinds) > 0 {
			j.present = &kinds[0]
		}
		return err
	})
}

func (j *job) Plan(*change.Scene) (change.Plan, error) {
	before, after := j.present, Kind{Name: j.patch.Name}
	touch := change.Touch{Subject: change.Subject{Effects: policy.EffectSchema, Place: change.Place{Kind: after.Name}}, Needs: change.Editor}
	verb, base := "define", ""
	if before != nil {
		after = *before
		touch.Needs, touch.Administers = change.Admin, true
		verb, base = "alter", change.Digest(string(before.Schema), strconv.FormatBool(before.Structural))
	}
	if j.patch.Schema.Kind() == 'n' {
		after.Schema = nil
	} else if j.patch.Schema != nil {
		after.Schema = j.patch.Schema
	}
	if j.patch.Structural != nil {
		after.Structural = *j.patch.Structural
	}
	return change.Plan{
		Target:    after.Name,
		Summary:   verb + " the kind " + after.Name,
		Touches:   []change.Touch{touch},
		Base:      base,
		Unchanged: before != nil && before.Structural == after.Structural && bytes.Equal(before.Schema, after.Schema),
		Action:    ActionDefined,
		Preview:   func() change.Preview { return preview(before, &after) },
		Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			b.Queue(`INSERT INTO kinds (org_id, name, schema, structural) VALUES ($1, $2, nullif($3, ''), $4)
				ON CONFLICT (org_id, name) DO UPDATE SET schema = excluded.schema, structural = excluded.structural`,
				j.org, after.Name, string(after.Schema), after.Structural)
			return change.Detail(struct {
				Before *Kind `json:"before"`
				After  *Kind `json:"after"`
			}{before, &after})
		},
	}, nil
}

func preview(before, after *Kind) change.Preview {
	const structural = "Agents' changes to its records always wait in Review"
	var (
		shown change.Preview
		rows  change.Rows
		old   jsontext.Value
	)
	says := "This adds a kind of record."
	if before == nil {
		rows.Add(structural, change.YesNo(after.Structural))
		rows.Add("Fields", after.FieldsInWords())
	} else {
		says, old = "This alters a kind of record. Records that exist stay as they are. Each must fit when its fields next change, or it is posted.", before.Schema
		rows.Compare(structural, change.YesNo(before.Structural), change.YesNo(after.Structural))
		rows.Compare("Fields", before.FieldsInWords(), after.FieldsInWords())
		if before.Structural && !after.Structural {
			shown.Warnings = []string{"Agents may then change records of this kind without review."}
		}
	}
	section := change.Section{Title: "Kind " + after.Name, Says: says, Rows: rows}
	if !bytes.Equal(old, after.Schema) {
		section.Text = &change.TextChange{Before: change.Readable(old), After: change.Readable(after.Schema)}
	}
	shown.Sections = []change.Section{section}
	return shown
}

// FieldsInWords lists the top-level fields, as in "title (string), total (number, required)".
func (k *Kind) FieldsInWords() string {
	var root jsonschema.Schema
	if k.Schema == nil {
		return "Any"
	}
	if root.UnmarshalJSON(k.Schema) != nil || len(root.Properties) == 0 {
		return "As the schema says"
	}
	var fields []string
	for name, field := range root.Properties {
		var notes []string
		if field != nil && field.Type != "" {
			notes = append(notes, field.Type)
		}
		if slices.Contains(root.Required, name) {
			notes = append(notes, "required")
		}
		if notes != nil {
			name += " (" + strings.Join(notes, ", ") + ")"
		}
		fields = append(fields, name)
	}
	slices.Sort(fields)
	return strings.Join(fields, ", ")
}
