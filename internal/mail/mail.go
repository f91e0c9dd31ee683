// Package mail sends plain-text mail through the operator's SMTP server.
package mail

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
)

const timeout = 15 * time.Second

// Security says how the connection to the server is protected.
type Security string

// The choices. Any other value reads as StartTLS, which never falls back to plain text.
const (
	StartTLS Security = "starttls"
	TLS      Security = "tls"
	None     Security = "none"
)

// Config names an SMTP server.
type Config struct {
	Host     string
	Port     int // zero is the usual port for the Security
	Security Security
	RootCAs  []byte // PEM; if there are any, they replace the system's
	User     string
	Password string
	From     string
}

// Message is one mail to one person.
type Message struct {
	To      string
	Subject string
	Body    string
	// ID, if given, is the same for each attempt at one message, so that a mailbox can drop a repeat.
	ID string
}

// Sender sends mail. It is safe for concurrent use.
type Sender struct {
	client *gomail.Client
	from   *netmail.Address
}

// New checks the configuration without connecting.
func New(c Config) (*Sender, error) {
	from, err := netmail.ParseAddress(c.From)
	if err != nil {
		return nil, fmt.Errorf("the sender must be an address such as countersign@example.com, not %q", c.From)
	}
	trust := &tls.Config{ServerName: c.Host, MinVersion: tls.VersionTLS12}
	if len(c.RootCAs) > 0 {
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(c.RootCAs) {
			return nil, errors.New("the file of trusted certificates holds none in PEM form")
		}
	}
	options := []gomail.Option{gomail.WithTimeout(timeout), gomail.WithTLSConfig(trust)}
	switch c.Security {
	case TLS:
		options = append(options, gomail.WithPort(465), gomail.WithSSL())
	case None:
		options = append(options, gomail.WithPort(25), gomail.WithTLSPolicy(gomail.NoTLS))
	default:
		options = append(options, gomail.WithPort(587), gomail.WithTLSPolicy(gomail.TLSMandatory))
	}
	if c.Port != 0 {
		options = append(options, gomail.WithPort(c.Port))
	}
	if c.User != "" {
		options = append(options, gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover), gomail.WithUsername(c.User), gomail.WithPassword(c.Password))
	}
	client, err := gomail.NewClient(c.Host, options...)
	if err != nil {
		return nil, err
	}
	return &Sender{client: client, from: from}, nil
}

// Send returns once the server has taken the message, or ctx ends.
func (s *Sender) Send(ctx context.Context, m Message) error {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(s.from)
	message.ToMailAddress(&netmail.Address{Address: m.To})
	message.Subject(strings.Join(strings.Fields(m.Subject), " "))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(gomail.TypeTextPlain, m.Body)
	if m.ID != "" {
		message.SetMessageIDWithValue(m.ID + s.from.Address[strings.LastIndexByte(s.from.Address, '@'):])
	}
	// Once it has connected, the client heeds only its own time-outs.
	sent := make(chan error, 1)
	go func() { sent <- s.client.DialAndSendWithContext(ctx, message) }()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
