package change

import "countersign/internal/id"

// Checked has a target check a change that is not about to be made, and returns its payload in the stored form.
func Checked[P any](target Target, c Change) (payload P, err error) {
	if _, err := target(id.Org{}, &c); err != nil {
		return payload, err
	}
	return PayloadOf[P](&c)
}
