package upstream

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// The limits on an upstream's catalogue.
const (
	MaxTools      = 500
	MaxDefinition = 64 << 10
	// MaxToolName leaves room for the prefix that clients add before they cut a name at 60 characters.
	MaxToolName = 42
)

// Class says how calls of a tool are decided.
type Class string

// The classes.
const (
	Read        Class = "read"
	Routine     Class = "routine"
	Final       Class = "final"
	Destructive Class = "destructive"
	Hidden      Class = "hidden"
)

// Classes lists the classes, strictest first.
var Classes = policy.Scale[Class]{Hidden, Destructive, Final, Routine, Read}

// Effects is what a call of this class amounts to. A read has none.
func (c Class) Effects() policy.Effects {
	switch c {
	case Read:
		return 0
	case Routine:
		return policy.EffectEdit
	case Final:
		return policy.EffectFinal
	default:
		return policy.EffectDestructive
	}
}

// Definition is what an upstream says of one tool. Nothing in it is trusted until a person confirms it.
type Definition struct {
	Name        string         `json:"name" doc:"The upstream's own name for the tool."`
	Title       string         `json:"title,omitempty"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"input_schema"`
	Suggests    Class          `json:"suggests" doc:"The class that the upstream's annotations suggest."`
}

// Tool is one tool of an upstream, under the name that agents call it by.
type Tool struct {
	Name     string
	Upstream id.Upstream
	Class    Class // empty until it is first confirmed

	waits     bool
	offered   []byte
	confirmed []byte      // read only while it differs from offered
	decoded   *Definition // offered, once it has been asked for
}

// ToolName is the name under which agents see an upstream's tool.
// One that clients would refuse or cut ends in a digest, which keeps it apart from its like.
func ToolName(prefix, own string) string {
	whole := prefix + "_" + own
	safe := strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return r
		}
		return '_'
	}, whole)
	if safe == whole && len(whole) <= MaxToolName {
		return whole
	}
	suffix := "_" + change.Digest(own)[:6]
	return safe[:min(len(safe), MaxToolName-len(suffix))] + suffix
}

func isWordRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
}

// Offered is the definition that the upstream gives now.
func (t *Tool) Offered() *Definition {
	if t.decoded == nil {
		t.decoded = decodeDefinition(t.offered)
	}
	return t.decoded
}

// Confirmed is the definition that a person confirmed, or nil. Agents see no other.
func (t *Tool) Confirmed() *Definition {
	if t.waits {
		return decodeDefinition(t.confirmed)
	}
	return t.Offered()
}

func decodeDefinition(stored []byte) (d *Definition) {
	if json.Unmarshal(stored, &d) != nil {
		return nil
	}
	return d
}

// Digest names the offered definition.
func (t *Tool) Digest() string { return change.Digest(string(t.offered)) }

// Waits reports that the tool is new, or has changed since it was confirmed.
func (t *Tool) Waits() bool { return t.waits }

// Presumed is the tool's class, or, while it waits, the stricter of that and what its annotations suggest.
func (t *Tool) Presumed() Class {
	if !t.Waits() {
		return Classes.Read(t.Class)
	}
	suggested := t.Offered().Suggests
	if t.Class == "" || Classes.Looser(t.Class, suggested) {
		return suggested
	}
	return Classes.Read(t.Class)
}

const toolColumns = `t.name, t.upstream_id, t.class, t.waits, t.offered, CASE WHEN t.waits THEN t.confirmed END`

func toolPlaces(t *Tool) []any {
	return []any{&t.Name, &t.Upstream, &t.Class, &t.waits, &t.offered, &t.confirmed}
}

// QueueTools reads the tools that an upstream offers, by name.
func QueueTools(b *pgx.Batch, org id.Org, upstream id.Upstream, into *[]Tool) {
	change.QueueAll(b, into, toolPlaces, `SELECT `+toolColumns+` FROM upstream_tools t
		WHERE t.upstream_id = $2 AND t.org_id = $1 AND t.offered IS NOT NULL ORDER BY t.name`, org, upstream)
}

// QueueShown reads the tools of these upstreams that agents see, by name.
func QueueShown(b *pgx.Batch, org id.Org, upstreams []id.Upstream, into *[]Tool) {
	change.QueueAll(b, into, toolPlaces, `SELECT `+toolColumns+` FROM upstream_tools t WHERE t.upstream_id = ANY ($2) AND t.org_id = $1
		AND t.offered IS NOT NULL AND t.class IN ('read', 'routine', 'final', 'destructive') ORDER BY t.name`, org, upstreams)
}

// Callable is a tool with the upstream that offers it.
type Callable struct {
	Tool     Tool
	Upstream Upstream
}

// QueueCallable reads the tool of this name, unless it is hidden or no longer offered.
func QueueCallable(b *pgx.Batch, org id.Org, name string, into **Callable) {
	change.QueueOne(b, into, func(c *Callable) []any { return append(toolPlaces(&c.Tool), places(&c.Upstream)...) },
		`SELECT `+toolColumns+`, `+columns+` FROM upstream_tools t JOIN upstreams u ON u.id = t.upstream_id
		WHERE t.org_id = $1 AND t.name = $2 AND t.offered IS NOT NULL AND t.class IN ('', 'read', 'routine', 'final', 'destructive')`, org, name)
}

// QueueOffer stores an upstream's whole catalogue, keyed by ToolName. A tool that has gone keeps its class, in case it comes back unchanged.
func QueueOffer(b *pgx.Batch, u *Upstream, catalogue map[string]jsontext.Value) {
	names, definitions := make([]string, 0, len(catalogue)), make([][]byte, 0, len(catalogue))
	for name, definition := range catalogue {
		names, definitions = append(names, name), append(definitions, definition)
	}
	b.Queue(`INSERT INTO upstream_tools AS t (org_id, upstream_id, name, offered)
		SELECT u.org_id, u.id, n.name, n.offered FROM upstreams u, unnest($2::text[], $3::bytea[]) n (name, offered) WHERE u.id = $1
		ON CONFLICT (org_id, name) DO UPDATE SET offered = excluded.offered WHERE t.offered IS DISTINCT FROM excluded.offered`, u.ID, names, definitions)
	b.Queue(`DELETE FROM upstream_tools WHERE upstream_id = $1 AND name <> ALL ($2) AND confirmed IS NULL`, u.ID, names)
	b.Queue(`UPDATE upstream_tools SET offered = NULL WHERE upstream_id = $1 AND name <> ALL ($2) AND offered IS NOT NULL`, u.ID, names)
}
