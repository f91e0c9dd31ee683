package console

import (
	"net/http"

	"countersign/internal/access"
	"countersign/internal/change"
)

// credential is the signed-in person's in this org. It fails even within this request once their sessions are ended.
func (v *visit) credential() access.Credential {
	return access.ForSession(v.org.Org, v.account.ID).InGeneration(v.account.Generation)
}

// read returns the person's view of this org, and sends the reads that queue adds with it. queue may be nil.
func (v *visit) read(queue func(b *change.Batch)) (*access.View, error) {
	return v.console.config.Reader.Read(v.ctx(), v.credential(), func(b *change.Batch) {
		// This saves the layout a round trip. A form may yet change the count.
		if v.waiting == nil && v.Request().Method == http.MethodGet {
			v.queueWaiting(b)
		}
		if queue != nil {
			queue(b)
		}
	})
}

// readAs is read for statements that depend on who is reading. They go with the role that the request began with,
// and again should the view show another.
func (v *visit) readAs(queue func(b *change.Batch, reader *change.Caller)) (*access.View, error) {
	for {
		view, err := v.read(func(b *change.Batch) { queue(b, v.member()) })
		if err != nil || view.Person.Role == v.org.Role {
			return view, err
		}
		v.org.Role = view.Person.Role
	}
}

// member is the person as their membership stood when this request began.
func (v *visit) member() *change.Caller {
	return &change.Caller{Org: change.Org{ID: v.org.Org}, Person: change.Person{ID: v.account.ID, Role: v.org.Role}}
}

// submit puts the person's change through the gate. A refusal is an error.
func (v *visit) submit(asked change.Change) error {
	_, err := v.console.config.Gate.Do(v.ctx(), v.credential(), asked)
	return err
}
