package policy

import "slices"

// Effects is a set of classes of change. The empty set reads as all of them.
type Effects uint16

// The effects.
const (
	EffectCreate Effects = 1 << iota
	EffectEdit
	EffectFinal
	EffectDestructive
	EffectAdministrative
	EffectScope
	EffectSchema
	EffectStructure
	EffectGate

	AllEffects = EffectGate<<1 - 1

	alwaysAsks = AllEffects &^ (EffectCreate | EffectEdit | EffectFinal)
)

var effectNames = []string{"create", "edit", "final", "destructive", "administrative", "scope", "schema", "structure", "gate"}

// ParseEffect returns the one effect with this name.
func ParseEffect(name string) (Effects, bool) {
	i := slices.Index(effectNames, name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// Has reports whether any of the given effects is in the set.
func (e Effects) Has(other Effects) bool { return e&other != 0 }

// Names lists the effects in the set.
func (e Effects) Names() []string {
	var names []string
	for i, name := range effectNames {
		if e.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}
