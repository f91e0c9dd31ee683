package folder

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// ActionChanged names the event of an applied set_folder.
const ActionChanged change.Action = "folder_capability_changed"

// Patch is the payload of set_folder.
type Patch struct {
	Path       string            `json:"path"`
	Capability policy.Capability `json:"capability" doc:"write, propose, read, none or never. Null or empty clears the folder's own setting."`
}

// Target handles set_folder.
func Target(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[Patch](c)
	if err != nil {
		return nil, err
	}
	if patch.Path, err = change.ParsePath("path", patch.Path); err != nil {
		return nil, err
	}
	if strings.Contains(patch.Path, "*") {
		return nil, fault.Invalid("path", "path names one folder and covers all that is inside it, so it takes no *. A rule can match a pattern.")
	}
	// Clearing can open a folder to agents, so it never happens by omission.
	if !slices.ContainsFunc(change.Members(c.Payload), func(m change.Member) bool { return m.Name == "capability" }) {
		return nil, fault.Invalid("capability", "capability is required. Send null to clear the folder's own setting.")
	}
	if err := change.Settle("capability", &patch.Capability, Capabilities); err != nil {
		return nil, err
	}
	c.Payload = change.Encode(patch)
	return &job{Patch: patch, org: org, key: change.KeyOf(patch.Path)}, nil
}

type job struct {
	Patch
	org     id.Org
	key     change.PathKey
	present Set
}

func (j *job) Locks() change.Locks { return change.Locks{Org: true} }

func (j *job) Read(b *pgx.Batch) { Queue(b, j.org, &j.present) }

func (j *job) Plan(scene *change.Scene) (change.Plan, error) {
	next := j.present.With(j.Patch)
	summary := "set what agents may do in " + j.Path + " to " + string(j.Capability)
	if j.Capability == "" {
		summary = "clear what agents may do in " + j.Path
	}
	before, after := j.present.Explain(j.Path, scene.Org.DefaultCapability), next.Explain(j.Path, scene.Org.DefaultCapability)
	return change.Plan{
		Target:    j.Path,
		Summary:   summary,
		Touches:   change.Administrative(change.Admin),
		Base:      change.Digest(string(before.Own), string(before.Effective), string(after.Effective)),
		Unchanged: before.Own == after.Own,
		Action:    ActionChanged,
		Preview:   func() change.Preview { return preview(before, after) },
		Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			j.write(b)
			return change.Detail(struct {
				Before policy.Capability `json:"before"`
				After  policy.Capability `json:"after"`
			}{before.Own, after.Own})
		},
	}, nil
}

func (j *job) write(b *pgx.Batch) {
	if j.Capability == "" {
		b.Queue(`DELETE FROM folders WHERE org_id = $1 AND path_key = $2`, j.org, j.key)
		return
	}
	b.Queue(`INSERT INTO folders (org_id, path_key, path, capability) VALUES ($1, $2, $3, $4)
		ON CONFLICT (org_id, path_key) DO UPDATE SET capability = excluded.capability`, j.org, j.key, j.Path, j.Capability)
}

func preview(before, after Folder) change.Preview {
	var rows change.Rows
	rows.Compare("The folder's own setting", Label(before.Own), Label(after.Own))
	rows.Compare("What agents may do there", Meaning(before.Effective), Meaning(after.Effective))
	shown := change.Preview{Sections: []change.Section{{
		Title: "Folder " + after.Path,
		Says:  "This sets what every agent may do in this folder and in the folders inside it.",
		Rows:  rows,
	}}}
	if after.Own != "" && change.KeyOf(after.From) != change.KeyOf(after.Path) {
		shown.Warnings = append(shown.Warnings, "This has no effect while "+after.From+" is set to Never.")
	}
	if !before.Effective.Readable() && after.Effective.Readable() {
		shown.Warnings = append(shown.Warnings, "Agents will be able to read records that are now hidden from them.")
	}
	if before.Own == policy.CapabilityNever && after.Own != policy.CapabilityNever {
		shown.Warnings = append(shown.Warnings, "Folders inside this one will be able to open themselves to agents.")
	}
	return shown
}

// Label is the name on a page of a folder's own setting.
func Label(c policy.Capability) string {
	if c == "" {
		return "Not set"
	}
	return [...]string{"Never", "None", "Read", "Propose", "Write"}[Capabilities.Rank(c)]
}

// Meaning says what a capability lets agents do.
func Meaning(c policy.Capability) string {
	return [...]string{
		"Nothing, and no folder inside can change that",
		"Nothing: its records are hidden from them",
		"Read only",
		"Read, and propose changes for review",
		"Read, propose and write",
	}[Capabilities.Rank(c)]
}
