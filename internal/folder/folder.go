// Package folder says what agents may do in each folder.
package folder

import (
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Capabilities lists what a folder may set, strictest first. An unknown stored value reads as never.
var Capabilities = append(policy.Scale[policy.Capability]{policy.CapabilityNever}, policy.Capabilities...)

// Set is an org's folders that set a capability. It never changes once read, and a nil or zero Set is empty.
type Set struct{ byKey map[change.PathKey]setting }

type setting struct {
	path       string
	capability policy.Capability
}

// Queue reads the org's folders.
func Queue(b *pgx.Batch, org id.Org, into *Set) {
	b.Queue(`SELECT path_key, path, capability FROM folders WHERE org_id = $1`, org).Query(func(rows pgx.Rows) error {
		var (
			key change.PathKey
			row setting
		)
		into.byKey = map[change.PathKey]setting{}
		_, err := pgx.ForEachRow(rows, []any{&key, &row.path, &row.capability}, func() error {
			into.byKey[key] = setting{row.path, Capabilities.Read(row.capability)}
			return nil
		})
		return err
	})
}

func (s *Set) settings() map[change.PathKey]setting {
	if s == nil {
		return nil
	}
	return s.byKey
}

// With returns the folders that checked patches would lead to.
func (s *Set) With(patches ...Patch) *Set {
	next := &Set{byKey: map[change.PathKey]setting{}}
	maps.Copy(next.byKey, s.settings())
	for _, patch := range patches {
		if key := change.KeyOf(patch.Path); patch.Capability == "" {
			delete(next.byKey, key)
		} else {
			next.byKey[key] = setting{patch.Path, patch.Capability}
		}
	}
	return next
}

// Capability is what agents may do with the record at this path. It is never CapabilityNever, which acts as none.
// Like a rule's path, a folder covers a record at its own path too.
func (s *Set) Capability(path change.PathKey, orgDefault policy.Capability) policy.Capability {
	return policy.Capabilities.Read(s.governing(path, orgDefault).capability)
}

// governing finds the setting that holds at a path: the outermost never, or else the nearest.
func (s *Set) governing(path change.PathKey, orgDefault policy.Capability) setting {
	found, settings := setting{capability: orgDefault}, s.settings()
	if len(settings) == 0 {
		return found
	}
	for end := 1; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if own, ok := settings[path[:end]]; ok {
			if found = own; own.capability == policy.CapabilityNever {
				break
			}
		}
	}
	return found
}

// Folder is one row of the folder grid.
type Folder struct {
	Path      string            `json:"path"`
	Own       policy.Capability `json:"capability,omitempty" doc:"What the folder itself sets, if anything."`
	Effective policy.Capability `json:"effective" doc:"What agents may do in it."`
	From      string            `json:"from,omitempty" doc:"The folder whose setting holds. Left out when the org's default does."`
}

// Why says where the effective capability comes from.
func (f *Folder) Why() string {
	switch {
	case f.From == "":
		return "Follows the org's default."
	case change.KeyOf(f.From) == change.KeyOf(f.Path):
		return "Set on this folder."
	case f.Own != "":
		return f.From + " is set to Never, which nothing inside it can widen."
	}
	return "Follows " + f.From + "."
}

// Explain says what holds in the folder at a path that ParsePath returned, and why.
func (s *Set) Explain(path string, orgDefault policy.Capability) Folder {
	key := change.KeyOf(path)
	from := s.governing(key, orgDefault)
	return Folder{Path: path, Own: s.settings()[key].capability, Effective: policy.Capabilities.Read(from.capability), From: from.path}
}

// List explains every folder that sets a capability and any others given, each directly before those inside it.
func (s *Set) List(orgDefault policy.Capability, others ...string) []Folder {
	paths := map[string]string{}
	add := func(path string) { paths[sortKey(path)] = path }
	for _, path := range others {
		add(path)
	}
	for _, own := range s.settings() {
		add(own.path)
	}
	folders := make([]Folder, 0, len(paths))
	for _, order := range slices.Sorted(maps.Keys(paths)) {
		folders = append(folders, s.Explain(paths[order], orgDefault))
	}
	return folders
}

// sortKey orders paths so that nothing comes between a folder and those inside it.
// The database's folder_order agrees with it.
func sortKey(path string) string {
	return separators.Replace(change.Fold(strings.ToValidUTF8(path, "")))
}

var separators = strings.NewReplacer("/", "\x01", "\x00", "\x01")
