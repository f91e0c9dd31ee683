package folder

import (
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/policy"
)

// Hidden is the stretches of path keys that agents may not read, as their sorted starts and ends in turn.
// It is the argument of VisibleSQL.
type Hidden []string

// NothingHidden is what a person's queries pass.
var NothingHidden = Hidden{}

// VisibleSQL is a condition that holds if the path key in column is outside the Hidden passed as param, such as "$2".
// A nil Hidden hides everything.
func VisibleSQL(column, param string) string {
	return `width_bucket((` + column + ` || '/') COLLATE "C", ` + param + `::text[]) % 2 = 0`
}

// Hidden returns what is hidden from agents.
func (s *Set) Hidden(orgDefault policy.Capability) Hidden {
	// With a slash added, the keys that a folder covers run from "folder/" up to "folder0".
	edges := []string{""}
	for key := range s.settings() {
		edges = append(edges, string(key)+"/", string(key)+"0")
	}
	slices.Sort(edges)
	hidden := Hidden{}
	for _, edge := range edges {
		within := change.PathKey(edge[:max(strings.LastIndexByte(edge, '/'), 0)])
		if hiding := len(hidden)%2 == 1; hiding == s.Capability(within, orgDefault).Readable() {
			hidden = append(hidden, edge)
		}
	}
	return hidden
}
