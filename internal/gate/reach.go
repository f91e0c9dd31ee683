package gate

import (
	"cmp"
	"slices"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/proposal"
)

// restrictedTo is the one person, besides owners and admins, who may read about the change. It is zero if all may.
func (j *judgement) restrictedTo() (author id.Account) {
	for i := range j.plan.Touches {
		author = restrictedToBoth(author, j.plan.Touches[i].RestrictedTo, j.view.Person)
	}
	return author
}

// restrictedToBoth joins two restrictions. With two authors it names the actor, who must be an owner or admin to read both.
func restrictedToBoth(a, b id.Account, actor change.Person) id.Account {
	if a.IsZero() || b.IsZero() || a == b {
		return cmp.Or(a, b)
	}
	return actor.ID
}

func (j *judgement) reach() proposal.Reach {
	reach := proposal.Reach{Records: j.records(), RestrictedTo: j.restrictedTo()}
	for _, touched := range j.touched {
		if touched.Path != "" {
			reach.Paths = append(reach.Paths, touched.Path)
		}
	}
	return reach
}

func (j *judgement) records() (records []id.Record) {
	for i := range j.plan.Touches {
		if record := j.plan.Touches[i].Record; !record.IsZero() && !slices.Contains(records, record) {
			records = append(records, record)
		}
	}
	return records
}
