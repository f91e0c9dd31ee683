package oauth

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"countersign/internal/account"
	"countersign/internal/authority"
	"countersign/internal/fault"
	"countersign/internal/grant"
	"countersign/internal/policy"
	"countersign/views"
)

const pollSeconds = 2

type deviceAnswer struct {
	DeviceCode  string         `json:"device_code"`
	UserCode    grant.UserCode `json:"user_code"`
	URI         string         `json:"verification_uri"`
	CompleteURI string         `json:"verification_uri_complete"`
	ExpiresIn   int            `json:"expires_in"`
	Interval    int            `json:"interval"`
}

func (d *Door) startDevice(c echo.Context, client *grant.Client, form url.Values) (deviceAnswer, error) {
	device := grant.Device{
		Agent: form.Get("agent"), Computer: form.Get("computer"),
		Scope: authority.AskedScope(form.Get("scope")), WriteMode: policy.WriteMode(form.Get("write_mode")),
	}
	code, err := d.Authority.StartDevice(c.Request().Context(), client, source(c), &device)
	return deviceAnswer{
		DeviceCode: code, UserCode: device.UserCode, URI: d.BaseURL + verifyPath, CompleteURI: d.BaseURL + verifyURL(&device),
		ExpiresIn: int(grant.DeviceLifetime.Seconds()), Interval: pollSeconds,
	}, err
}

func verifyURL(device *grant.Device) string {
	return verifyPath + "?user_code=" + string(device.UserCode)
}

// verifyDevice asks for a code, then for consent, and then says how it ended.
func (d *Door) verifyDevice(c echo.Context, person account.Account, orgs []account.Membership) error {
	ctx, form := c.Request().Context(), views.Form{Values: c.QueryParams()}
	if !form.Values.Has("user_code") {
		return d.Pages.Render(c, http.StatusOK, "Connect a computer", views.DeviceCode(form))
	}
	device, err := d.Authority.Device(ctx, person.ID, form.Get("user_code"))
	if wrong, ok := fault.As(err); ok {
		form.Errors = []views.FieldError{{Field: wrong.Field, Message: wrong.Message}}
		return d.Pages.Render(c, wrong.Status, "Connect a computer", views.DeviceCode(form))
	}
	if err != nil {
		return err
	}
	if device.Allowed || device.Denied {
		return d.Pages.Render(c, http.StatusOK, "Connect a computer", views.DeviceAnswered(device))
	}
	answered := func(err error) error {
		if err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, verifyURL(device))
	}
	return d.consent(c, person, orgs, question{
		asker: views.Asker{Agent: device.Agent, Scope: device.Scope, Device: device},
		allow: func(consent authority.Consent) error { return answered(d.Authority.AllowDevice(ctx, consent, device)) },
		deny:  func() error { return answered(d.Authority.DenyDevice(ctx, device)) },
	})
}
