package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"countersign/internal/action"
	"countersign/internal/change"
	"countersign/internal/channel"
	"countersign/internal/claim"
	"countersign/internal/mail"
	"countersign/internal/notify"
)

type notifyFlags struct {
	SMTPHost     string        `name:"smtp-host" env:"COUNTERSIGN_SMTP_HOST" group:"Mail" help:"The SMTP server. Without one, no mail is sent."`
	SMTPPort     int           `name:"smtp-port" env:"COUNTERSIGN_SMTP_PORT" group:"Mail" help:"Its port. The default is 587 with starttls, 465 with tls and 25 with none."`
	SMTPSecurity mail.Security `name:"smtp-security" env:"COUNTERSIGN_SMTP_SECURITY" group:"Mail" default:"starttls" enum:"starttls,tls,none" help:"starttls, tls, or none for a relay on the same machine."`
	SMTPCAFile   string        `name:"smtp-ca-file" env:"COUNTERSIGN_SMTP_CA_FILE" group:"Mail" placeholder:"FILE" help:"Certificates to trust in place of the system's, as PEM."`
	SMTPUser     string        `name:"smtp-user" env:"COUNTERSIGN_SMTP_USER" group:"Mail" help:"The user to sign in as."`
	SMTPPassword string        `name:"smtp-password" env:"COUNTERSIGN_SMTP_PASSWORD" group:"Mail" help:"That user's password. Prefer the environment variable."`
	MailFrom     string        `env:"COUNTERSIGN_MAIL_FROM" group:"Mail" placeholder:"ADDRESS" help:"The sender of mail. Required with --smtp-host."`

	RemindAfter time.Duration `env:"COUNTERSIGN_REMIND_AFTER" default:"24h" help:"Remind people of Requests that have waited this long, and this often. 0 is never."`
}

// mailer returns a sender for the operator's SMTP server, or nil if there is none.
func (a *app) mailer() (sender *mail.Sender, err error) {
	f := a.flags
	config := mail.Config{
		Host: strings.TrimSpace(f.SMTPHost), Port: f.SMTPPort, Security: f.SMTPSecurity, User: f.SMTPUser, Password: f.SMTPPassword, From: f.MailFrom,
	}
	if config.Host == "" {
		return nil, nil
	}
	if f.SMTPCAFile != "" {
		if config.RootCAs, err = os.ReadFile(f.SMTPCAFile); err != nil {
			return nil, fmt.Errorf("--smtp-ca-file: %w", err)
		}
	}
	if sender, err = mail.New(config); err != nil {
		return nil, fmt.Errorf("--mail-from and the --smtp flags: %w", err)
	}
	return sender, nil
}

func (a *app) wireNotify() error {
	sender, err := a.mailer()
	if err != nil {
		return err
	}
	if a.flags.RemindAfter < 0 {
		return errors.New("--remind-after must be a time such as 24h, or 0 for no reminders")
	}
	notifier := notify.New(notify.Config{
		Reader: a.reader, Gate: a.gate, Background: a.background, Key: a.key, Outbound: a.outbound,
		Mail: sender, RemindAfter: a.flags.RemindAfter, BaseURL: a.baseURL, Log: a.log,
	})
	a.loops = append(a.loops, notifier.Follow)
	a.sweep("forget-deliveries", 10*time.Minute, channel.QueueForget)
	a.api.MountNotifications(notifier)
	a.console.MountNotifications(notifier)

	a.targets[change.OpAction], a.targets[action.OpSet] = action.Target(claim.QueueOffer), action.SetTarget
	a.api.MountActions(claim.New(a.gate))
	a.console.MountActions()
	return nil
}
