package record

import (
	"path"
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/markdown"
	"countersign/internal/policy"
)

// maxSupersedes bounds the records that one change can mark superseded.
const maxSupersedes = 16

// Superseded is one name under the supersedes key of a body's front matter.
type Superseded struct {
	Name string
	// Paths is what the name may mean. It means the first at which a live record is. What is not a path has none.
	Paths []string
}

// Supersedes lists what the body of the record at a path supersedes.
func Supersedes(own, body string) (named []Superseded) {
	for _, name := range markdown.Supersedes(body) {
		s := Superseded{Name: name}
		for _, reading := range readings(name, path.Dir(own)) {
			if parsed, err := change.ParsePath("supersedes", reading); err == nil && !slices.Contains(s.Paths, parsed) {
				s.Paths = append(s.Paths, parsed)
			}
		}
		named = append(named, s)
	}
	return named
}

// readings takes a name as a path, and then as a Markdown file in that folder would link to another.
func readings(name, folder string) []string {
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		name = "/" + path.Join(folder, name)
	}
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	switch {
	case !strings.EqualFold(extension, ".md") && !strings.EqualFold(extension, ".markdown") || stem == "":
		return []string{name}
	case strings.Contains(name, "/"):
		return []string{name, stem}
	}
	return []string{path.Join(folder, name), path.Join(folder, stem), name, stem}
}

// supersede adds the records that a step's body supersedes and the earlier body did not, and reports whether any is live.
func (p *planner) supersede(s *step, earlier string, effects policy.Effects) (live bool) {
	named := Supersedes(s.after.Path, s.after.Body)
	if len(named) == 0 {
		return false
	}
	if len(named) > maxSupersedes {
		p.invalid(fault.Invalid("body", "body supersedes %d records in its front matter; the limit is %d.", len(named), maxSupersedes))
		return false
	}
	before := map[string]bool{}
	done := map[change.PathKey]bool{change.KeyOf(p.change.Path): true, change.KeyOf(s.after.Path): true}
	for _, name := range Supersedes(s.after.Path, earlier) {
		before[name.Name] = true
		for _, path := range name.Paths {
			done[change.KeyOf(path)] = true
		}
	}
	for _, name := range named {
		if before[name.Name] {
			continue
		}
		if head := p.findSuperseded(name, done, effects); head != nil {
			done[head.Key] = true
			old := p.next(head)
			old.after.Status, old.says = change.Superseded, "Marked superseded by "+s.after.Path+". Its text stays as it is."
			p.touch(old, change.PartSuperseded, policy.EffectEdit, policy.ShapeNone)
			live = true
		}
	}
	return live
}

// findSuperseded returns the live record that a name means, unless that is done with. If there is none, the plan says so.
func (p *planner) findSuperseded(name Superseded, done map[change.PathKey]bool, effects policy.Effects) *Head {
	for _, path := range name.Paths {
		if done[change.KeyOf(path)] {
			return nil
		}
		if head := p.at(path); head.Live() {
			return head
		}
		// Decided all the same, so that the answer does not tell what a hidden folder holds.
		p.look(path, nil, effects)
	}
	const notice = "A name under supersedes in the front matter is not the path of a live record, so it supersedes nothing."
	if p.out.Notice == "" {
		p.out.Notice, p.warnings = notice, append(p.warnings, notice)
	}
	return nil
}
