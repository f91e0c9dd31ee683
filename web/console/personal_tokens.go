package console

import (
	"context"
	"net/http"
	"strconv"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/views"
)

func (accessPages) showTokens(v *visit, status int, form views.Form) error {
	var tokens []agent.Token
	view, err := v.read(func(b *change.Batch) { agent.QueuePersonalTokens(b, v.org.Org, v.account.ID, &tokens) })
	if err != nil {
		return err
	}
	fillForm(&form, map[string]string{"days": "30"})
	return v.page(status, "Personal tokens", views.PersonalTokensPage(view.Org, tokens, form))
}

func (p accessPages) makeToken(v *visit) error {
	form := v.form()
	days, _ := strconv.Atoi(form.Trimmed("days")) // what is not a number is out of range, and is refused as that
	token, err := v.once(func(ctx context.Context) (string, error) {
		return p.minter.PersonalToken(ctx, v.org.Org, v.account, form.Get("name"), days)
	})
	if err != nil {
		return v.invalid(form, err, p.showTokens)
	}
	return v.page(http.StatusOK, "New personal token", views.NewPersonalTokenPage(v.org.Org, v.console.config.BaseURL, token))
}

func (p accessPages) revokeToken(v *visit) error {
	token, err := pathID[id.Token](v, "personal token")
	if err != nil {
		return err
	}
	message, err := v.once(func(ctx context.Context) (string, error) {
		return "The token is revoked.", p.minter.RevokePersonalToken(ctx, v.org.Org, v.account.ID, token)
	})
	if err != nil {
		return err
	}
	return v.done(v.orgURL("tokens"), message)
}
