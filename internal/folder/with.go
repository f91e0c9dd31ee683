package folder

import (
	"maps"

	"countersign/internal/change"
)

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
