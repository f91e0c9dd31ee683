package transfer

import (
	"context"
	"slices"

	"countersign/internal/change"
	"countersign/internal/policy"
)

// step is one change to a record that is there, and the parts of the base that it settles.
type step struct {
	change change.Change
	settle func(base *summary)
}

// update sends the parts of a file that have changed since the base, unless the record's have too.
func (u *upload) update(ctx context.Context, withStatus bool) error {
	record, err := u.fetch(ctx, u.path)
	if err != nil {
		return err
	}
	u.sha = record.SHA
	want, remote := u.content.summary(), contentOf(&record).summary()
	if u.Base == (summary{}) {
		if !describes(want, remote) {
			u.result = u.result.as(Conflict, neverAgreed)
			return nil
		}
		u.remember(u.key, memory{Base: want})
		return nil
	}
	if remote.Status == u.statusOf(u.key, want.Status) {
		remote.Status = want.Status
	} else if remote.Status == u.baseStatus() || remote.Status == change.Superseded && u.superseded[u.key] {
		remote.Status = u.Base.Status
	}
	base := u.Base
	agreed := []bool{
		agree(&base.Body, want.Body, remote.Body), agree(&base.Fields, want.Fields, remote.Fields), agree(&base.Kind, want.Kind, remote.Kind),
		agree(&base.Visibility, want.Visibility, remote.Visibility), agree(&base.Status, want.Status, remote.Status),
	}
	// Posting, accepting or opening a record vouches for all that it holds.
	vouches := base.Status != want.Status || base.Visibility != want.Visibility
	if slices.Contains(agreed, false) || vouches && (base.Body != remote.Body || base.Fields != remote.Fields) {
		u.result = u.result.as(Conflict, bothChanged)
		return nil
	}
	u.Base = base
	u.remember(u.key, u.memory)
	return u.sendEach(ctx, u.steps(withStatus))
}

// describes reports whether a file that was never transferred has the record's body, and says nothing that the record does not.
func describes(file, record summary) bool {
	return file.Body == record.Body &&
		(file.Fields == record.Fields || file.Fields == shortDigest(noFields)) &&
		(file.Kind == record.Kind || file.Kind == plainKind) &&
		(file.Status == record.Status || file.Status == "") &&
		(file.Visibility == record.Visibility || file.Visibility == policy.Open)
}

// agree reports whether at most one side has changed a part. Where both are the same, that becomes the base.
func agree[T comparable](base *T, local, remote T) bool {
	if local == remote {
		*base = local
	}
	return local == *base || remote == *base
}

func (u *upload) baseStatus() change.Status {
	if u.Base.Status == unsent || u.Base.Status == "" {
		return change.Draft
	}
	return u.Base.Status
}

// steps restricts a record before its text changes, and opens it after.
func (u *upload) steps(withStatus bool) (steps []step) {
	c, want := &u.content, u.content.summary()
	text := change.Change{Op: change.OpUpdate}
	if want.Body != u.Base.Body {
		text.Body = &c.body
	}
	if want.Fields != u.Base.Fields {
		text.Fields = c.Fields
	}
	if text.Body != nil || text.Fields != nil {
		steps = append(steps, step{text, func(base *summary) { base.Body, base.Fields = want.Body, want.Fields }})
	}
	if want.Kind != u.Base.Kind {
		steps = append(steps, step{change.Change{Op: change.OpSetKind, Kind: c.Kind}, func(base *summary) { base.Kind = c.Kind }})
	}
	if want.Visibility != u.Base.Visibility {
		at := 0
		if c.Visibility == policy.Open {
			at = len(steps)
		}
		steps = slices.Insert(steps, at, step{
			change.Change{Op: change.OpSetVisibility, Visibility: c.Visibility}, func(base *summary) { base.Visibility = c.Visibility },
		})
	}
	if want.Status != u.Base.Status && withStatus {
		steps = append(steps, u.statusStep())
	}
	return steps
}

func (u *upload) statusStep() step {
	asked := change.Change{Op: change.OpSetStatus, Status: u.statusOf(u.key, u.content.Status)}
	if asked.Status == change.Posted {
		asked = change.Change{Op: change.OpPost}
	}
	return step{asked, func(base *summary) { base.Status = u.content.Status }}
}

// sendEach stops at a step that waits in Review, since a later one would make it stale. The next import goes on from there.
func (u *upload) sendEach(ctx context.Context, steps []step) error {
	for _, s := range steps {
		after := u.Base
		s.settle(&after)
		s.change.Path, s.change.ExpectedSHA = u.path, u.sha
		if applied, err := u.send(ctx, s.change, after, Updated); !applied {
			return err
		}
	}
	return nil
}
