package console

import (
	"slices"

	"countersign/internal/account"
)

// home leads to Review in the org named in the path, else the one last opened, else the first.
func home(v *visit) error {
	if len(v.orgs) == 0 {
		return v.redirect("/orgs/new")
	}
	if v.org.Org.IsZero() {
		v.org = v.lastOpenedFirst()[0]
	}
	return v.redirect(v.orgURL("review"))
}

// lastOpenedFirst is the person's orgs, starting with the one that this browser last opened.
func (v *visit) lastOpenedFirst() []account.Membership {
	last := v.cookie(lastOrgCookie)
	at := slices.IndexFunc(v.orgs, func(m account.Membership) bool { return m.Org.String() == last })
	if at < 0 {
		return v.orgs
	}
	return slices.Concat(v.orgs[at:at+1], v.orgs[:at], v.orgs[at+1:])
}
