package account

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/riverqueue/river"

	"countersign/internal/background"
	"countersign/internal/fault"
	"countersign/internal/mail"
)

const resetMailAttempts = 4

// Mail is how a Store mails its links.
type Mail struct {
	Sender     *mail.Sender
	Background *background.Runner
	BaseURL    string
	Log        *slog.Logger
}

// UseMail lets the store send mail. Call it before the runner starts.
func (s *Store) UseMail(m Mail) {
	s.Mail = &m
	river.AddWorker(m.Background.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[resetMail]) error {
		return s.mailReset(ctx, job.Args.Email)
	}))
}

type resetMail struct {
	Email string `json:"email"`
}

func (resetMail) Kind() string { return "password_reset_mail" }

// AskReset mails a reset link if the email has an account. It looks for one only later, in the background,
// so that neither its answer nor its time tells who has one.
func (s *Store) AskReset(ctx context.Context, email string, source netip.Addr) error {
	email, err := ParseEmail(email)
	if err == nil {
		err = s.allowMail(ctx, toReset, email, source)
	}
	if err != nil {
		return err
	}
	return s.Mail.Background.Insert(ctx, resetMail{email}, &river.InsertOpts{MaxAttempts: resetMailAttempts})
}

func (s *Store) mailReset(ctx context.Context, email string) error {
	account, err := s.Holder(ctx, email)
	if err != nil || account.ID.IsZero() {
		return err
	}
	body := "Someone asked to reset the password of the Countersign account with this address, at " + s.Mail.BaseURL + "\n\n"
	switch {
	case !account.HasPassword:
		body += "That account has no password. Use single sign-on on the sign-in page."
	case !account.EmailConfirmed: // the account and its orgs may be a stranger's
		body += "That account never confirmed this address, so it cannot be reset by mail. If it is yours, ask the server's operator to reset it."
	default:
		token, err := s.issueLink(ctx, toReset, account)
		if err != nil {
			return err
		}
		body += "Choose a new password here. The link works once, within an hour:\n\n" + s.Mail.BaseURL + "/reset-password?token=" + token
	}
	return s.Mail.Sender.Send(ctx, letter(email, "Reset your Countersign password", body))
}

// MailConfirmLink mails the link with which a signed-in person confirms their email.
func (s *Store) MailConfirmLink(ctx context.Context, account Account, source netip.Addr) error {
	return s.mailLink(ctx, toConfirm, account, source, func(token string) mail.Message {
		return letter(account.Email, "Confirm your email for Countersign",
			"To confirm this address, open this link within an hour, while you are signed in:\n\n"+s.Mail.BaseURL+"/account/confirm?token="+token)
	})
}

// MailJoinLink mails the holder of an invitation a link back to it, with the proof that Invited takes.
func (s *Store) MailJoinLink(ctx context.Context, email, invitation string, source netip.Addr) error {
	email, err := ParseEmail(email)
	if err != nil {
		return err
	}
	return s.mailLink(ctx, toJoin, Account{Email: email}, source, func(proof string) mail.Message {
		link := s.Mail.BaseURL + "/join?" + url.Values{"token": {invitation}, "proof": {proof}}.Encode()
		return letter(email, "Finish joining Countersign", "To create your account and accept the invitation, open this link within an hour:\n\n"+link)
	})
}

func (s *Store) mailLink(ctx context.Context, why purpose, to Account, source netip.Addr, write func(token string) mail.Message) error {
	if err := s.allowMail(ctx, why, to.Email, source); err != nil {
		return err
	}
	token, err := s.issueLink(ctx, why, to)
	if err != nil {
		return err
	}
	if err := s.Mail.Sender.Send(ctx, write(token)); err != nil {
		s.Mail.Log.WarnContext(ctx, "mail not sent", "purpose", why, "error", err)
		return fault.New(http.StatusFailedDependency, fault.CodeUnavailable,
			"The mail server did not take the message. Check the address and try again; if it fails again, tell this server's operator.")
	}
	return nil
}

func letter(to, subject, body string) mail.Message {
	return mail.Message{To: to, Subject: subject, Body: body + "\n\nIf you did not ask for this, ignore this mail. Nothing has changed.\n"}
}
