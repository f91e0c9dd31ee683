package authority

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/netip"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/grant"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/ratelimit"
)

// StartDevice stores what a device asks for, gives it its user code, and returns its device code.
func (a *Authority) StartDevice(ctx context.Context, client *grant.Client, source netip.Addr, d *grant.Device) (code string, err error) {
	if !slices.Contains(client.GrantTypes, grant.DeviceCode) {
		return "", grant.Refuse(grant.UnauthorizedClient, "The client did not register the grant type %s.", grant.DeviceCode)
	}
	var agentErr, computerErr error
	d.Agent, agentErr = change.ParseName("agent", cmp.Or(d.Agent, client.Name))
	if d.Computer != "" {
		d.Computer, computerErr = change.ParseName("computer", d.Computer)
	}
	if err := cmp.Or(agentErr, computerErr, change.Settle("write_mode", &d.WriteMode, policy.WriteModes)); err != nil {
		return "", grant.Refuse(grant.InvalidRequest, "%v", err)
	}
	if err := a.count(ctx, deviceRequests, ratelimit.Source(source)); err != nil {
		return "", err
	}
	code = rand.Text() + rand.Text()
	d.CodeHash, d.UserCode, d.Client, d.Address = access.HashToken(code), grant.NewUserCode(), client.ID, source.Unmap().String()
	return code, a.send(ctx, func(b *pgx.Batch) { grant.QueueCreateDevice(b, d) })
}

// Device finds the request whose code a person typed.
func (a *Authority) Device(ctx context.Context, account id.Account, typed string) (d *grant.Device, err error) {
	if err := a.count(ctx, userCodeTries, account.String()); err != nil {
		return nil, err
	}
	if err := a.send(ctx, func(b *pgx.Batch) { grant.QueueDeviceByUserCode(b, grant.ParseUserCode(typed), &d) }); err != nil || d != nil {
		return d, err
	}
	return nil, fault.Invalid("user_code", "No computer is waiting with that code. Check its eight letters, or run the command again: a code lasts %.0f minutes.",
		grant.DeviceLifetime.Minutes())
}

// AllowDevice makes the connection that the device collects. A second yes to the same device changes nothing.
func (a *Authority) AllowDevice(ctx context.Context, consent Consent, d *grant.Device) error {
	if err := a.connect(ctx, consent, grant.Grant{Client: d.Client}, d.CodeHash); !grant.IsTaken(err) {
		return err
	}
	return nil
}

// DenyDevice makes the device give up.
func (a *Authority) DenyDevice(ctx context.Context, d *grant.Device) error {
	return a.send(ctx, func(b *pgx.Batch) { grant.QueueDenyDevice(b, d) })
}

// Poll gives a device its tokens once a person has allowed it.
func (a *Authority) Poll(ctx context.Context, client *grant.Client, code string) (Tokens, error) {
	var d *grant.Device
	switch err := a.send(ctx, func(b *pgx.Batch) { grant.QueueDevice(b, access.HashToken(code), &d) }); {
	case err != nil:
		return Tokens{}, err
	case d == nil || d.Client != client.ID:
		return Tokens{}, errNoGrant
	case d.Denied:
		return Tokens{}, grant.Refuse(grant.AccessDenied, "The request was denied in the browser.")
	case d.Allowed:
		s, err := a.find(ctx, client, grant.QueueByCode, code)
		if err != nil {
			return Tokens{}, err
		}
		return s.redeem(ctx, "Its code was used twice.", isExchanged)
	case d.Expired:
		return Tokens{}, grant.Refuse(grant.ExpiredToken, "Nobody answered in the browser within %.0f minutes.", grant.DeviceLifetime.Minutes())
	}
	err := a.count(ctx, devicePolls, code)
	if fault.Has(err, fault.CodeRateLimited) {
		return Tokens{}, grant.Refuse(grant.SlowDown, "Wait for the interval between polls.")
	}
	return Tokens{}, cmp.Or(err, grant.Refuse(grant.AuthorizationPending, "Nobody has answered in the browser yet."))
}
