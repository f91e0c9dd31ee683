package console

import (
	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/org"
	"countersign/views"
)

// readAdministration is v.read for the tabs of Settings that say who can help.
func readAdministration(v *visit, queue func(b *change.Batch)) (a views.Administration, view *access.View, err error) {
	view, err = v.read(func(b *change.Batch) {
		org.QueueAdministrators(b, v.org.Org, &a.Administrators)
		if queue != nil {
			queue(b)
		}
	})
	if err == nil {
		a.Org, a.Person = view.Org, view.Person
	}
	return a, view, err
}

// formFor keeps a form from someone whose role the gate would refuse, and names a person who can help.
func formFor(needed change.Role, a views.Administration, to string) error {
	if a.Person.Role.AtLeast(needed) {
		return nil
	}
	helper := "an owner"
	for _, member := range a.Administrators {
		if member.Role.AtLeast(needed) {
			helper = member.Name + " (" + member.Email + ")"
			break
		}
	}
	return fault.Forbidden(fault.CodePermission, "Your role in %s does not let you %s. Ask %s.", a.Org.Name, to, helper)
}
