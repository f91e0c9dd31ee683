package console

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/mint"
	"countersign/internal/undo"
	"countersign/views"
)

// accessPages are the pages that decide how far agents go.
type accessPages struct {
	minter *mint.Minter
	undoer *undo.Undoer
}

// MountAccess adds the pages for a new org, general settings, connections, agents and personal tokens.
func (c *Console) MountAccess(minter *mint.Minter, undoer *undo.Undoer) {
	p := accessPages{minter: minter, undoer: undoer}
	c.signedIn.GET("/orgs/new", opened(p.showNewOrg))
	c.signedIn.POST("/orgs/new", p.createOrg)

	c.org.GET("/settings", opened(p.showSettings))
	c.org.POST("/settings", p.saveSettings)
	c.org.GET("/settings/agent-writes", opened(p.askAgentWrites))
	c.org.POST("/settings/agent-writes", p.setAgentWrites)

	c.org.GET("/connect", opened(p.showConnect))
	c.org.POST("/connect", p.makeKey)
	c.org.GET("/connect/:id/access", opened(p.showAccess))
	c.org.POST("/connect/:id/access", p.changeAccess)
	c.org.POST("/connect/:id/reset-budget", p.resetBudget)
	c.org.GET("/connect/:id/revoke", p.askRevoke)
	c.org.POST("/connect/:id/revoke", p.revoke)
	c.org.GET("/connect/:id/undo", p.previewUndo)
	c.org.POST("/connect/:id/undo", p.undoConnection)

	c.org.GET("/agents/:id", opened(p.showAgent))
	c.org.POST("/agents/:id", p.saveWriteMode)
	c.org.GET("/agents/:id/capabilities", opened(p.showAgent)) // where the browser is after a refused save
	c.org.POST("/agents/:id/capabilities", p.saveCapabilities)

	c.org.GET("/tokens", opened(p.showTokens))
	c.org.POST("/tokens", p.makeToken)
	c.org.POST("/tokens/:id/revoke", p.revokeToken)
}

// credential is the signed-in person's in this org.
func (v *visit) credential() access.Credential { return access.ForSession(v.org.Org, v.account.ID) }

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

// submit puts the person's change through the gate. A refusal is an error.
func (v *visit) submit(asked change.Change) error {
	_, err := v.console.config.Gate.Do(v.ctx(), v.credential(), asked)
	return err
}

// opened is the handler for a page whose form has not been sent yet.
func opened(show func(v *visit, status int, form views.Form) error) handler {
	return func(v *visit) error { return show(v, http.StatusOK, views.Form{}) }
}

// fillForm gives a stored value to each field that was not sent.
func fillForm(form *views.Form, stored map[string]string) {
	for name, value := range stored {
		if !form.Values.Has(name) {
			form.Set(name, value)
		}
	}
}

var wholeNumber = regexp.MustCompile(`^(\d+|\d{1,3}(,\d{3})+)$`)

// limitField reads a limit, if the form has that field. Empty is none.
func limitField(form views.Form, name string) (change.Nullable[int], error) {
	text := form.Trimmed(name)
	if text == "" || strings.EqualFold(text, "none") {
		return change.Nullable[int]{Sent: form.Values.Has(name)}, nil
	}
	limit, err := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
	if !wholeNumber.MatchString(text) || err != nil && !errors.Is(err, strconv.ErrRange) {
		return change.Nullable[int]{}, fault.Invalid(name, "%s must be a whole number, such as 25.", name)
	}
	return change.Send(&limit), change.CheckLimit(name, &limit)
}

func limitValue(limit change.Limit) string {
	if limit == nil {
		return ""
	}
	return strconv.Itoa(*limit)
}
