package console

import (
	"countersign/internal/mint"
	"countersign/internal/undo"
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
	c.org.GET("/connect/quick", opened(p.showQuickConnect))
	c.org.POST("/connect/quick", p.quickConnect)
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
