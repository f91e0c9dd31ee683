package console

import (
	"context"
	"net/http"

	"countersign/internal/mint"
	"countersign/internal/policy"
	"countersign/internal/quickconnect"
	"countersign/views"
)

func (accessPages) showQuickConnect(v *visit, status int, form views.Form) error {
	view, err := v.read(nil)
	if err != nil {
		return err
	}
	fillForm(&form, map[string]string{"scope": string(policy.ScopePropose)})
	return v.page(status, "Quick Connect", views.QuickConnect(view.Org, view.Person, form))
}

func (p accessPages) quickConnect(v *visit) error {
	form := v.form()
	token, err := v.once(func(ctx context.Context) (string, error) {
		key, err := p.minter.Key(ctx, v.credential(), mint.Request{Agent: form.Get("agent"), Scope: policy.Scope(form.Get("scope")), Untrusted: form.Checked("untrusted")})
		return key.Token, err
	})
	if err != nil {
		return v.invalid(form, err, p.showQuickConnect)
	}
	prompt, err := quickconnect.Prompt(v.console.config.BaseURL, token)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Quick Connect", views.QuickConnectText(v.org.Org, form.Trimmed("agent"), prompt))
}
