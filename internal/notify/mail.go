package notify

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"countersign/internal/channel"
	"countersign/internal/mail"
)

var errUnconfirmed = errors.New("the address is not confirmed; its member can confirm it under Account")

func (n *Notifier) sendMail(ctx context.Context, m *message) error {
	switch {
	case !n.SendsMail():
		return errors.New("this server has no SMTP server; the operator can name one with --smtp-host")
	case m.to.Unconfirmed:
		if err := n.askToConfirm(ctx, m.to); err != nil {
			return err
		}
		return errUnconfirmed
	}
	return n.config.Mail.Send(ctx, mail.Message{To: m.to.Email, Subject: m.headline(), Body: n.mailBody(m), ID: m.delivery.ID.String()})
}

// askToConfirm says, once, why no mail comes. A stranger may read it, so it names neither the org nor anything in it.
func (n *Notifier) askToConfirm(ctx context.Context, to *channel.Channel) error {
	if to.AskedToConfirm {
		return nil
	}
	err := n.config.Mail.Send(ctx, mail.Message{
		To: to.Email, Subject: "Confirm your email to get notifications from Countersign", ID: to.ID.String(),
		Body: "Countersign has notifications for the account with this address, and sends none until the address is confirmed.\n\n" +
			"To confirm it, sign in and open " + n.config.BaseURL + "/account\n\nIf you have no such account, ignore this mail.\n",
	})
	if err != nil {
		return err
	}
	return n.exec(context.WithoutCancel(ctx), func(b *pgx.Batch) { channel.QueueAskedToConfirm(b, to.ID) })
}
