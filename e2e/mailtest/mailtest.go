// Package mailtest runs a real SMTP server on loopback, with STARTTLS and a password, and keeps what it is sent.
package mailtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"countersign/e2e/harness"
)

const user, password = "countersign", "the mail password"

// Message is a mail as its reader sees it.
type Message struct {
	To      []string // the envelope's recipients
	Header  mail.Header
	Subject string
	Body    string
}

// Server is one SMTP server.
type Server struct {
	// Busy makes the server turn mail away for now.
	Busy atomic.Bool

	port, certificateFile string
	mu                    sync.Mutex
	messages              []Message
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	check(tb, err)
	s := &Server{certificateFile: filepath.Join(tb.TempDir(), "ca.pem")}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{server: s}, nil }))
	server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{selfSigned(tb, s.certificateFile)}}
	server.ErrorLog = log.New(io.Discard, "", 0)
	go func() { _ = server.Serve(listener) }() // ends with Close
	tb.Cleanup(func() { _ = server.Close() })
	return s
}

// Flags point countersign serve at the server.
func (s *Server) Flags() []string {
	return []string{
		"--smtp-host", "127.0.0.1", "--smtp-port", s.port, "--smtp-ca-file", s.certificateFile,
		"--smtp-user", user, "--smtp-password", password, "--mail-from", "Countersign <countersign@example.com>",
	}
}

// To lists the mail that an address has had so far, oldest first.
func (s *Server) To(address string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.messages), func(m Message) bool { return !slices.Contains(m.To, address) })
}

// Wait returns the nth mail to an address, counting from 1, once it has come.
func (s *Server) Wait(tb testing.TB, address string, nth int) Message {
	tb.Helper()
	harness.Eventually(tb, "mail reaches "+address, func() bool { return len(s.To(address)) >= nth })
	return s.To(address)[nth-1]
}

type session struct {
	server   *Server
	signedIn bool
	to       []string
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *session) Reset()                   { s.to = nil }
func (s *session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, givenUser, givenPassword string) error {
		if s.signedIn = givenUser == user && givenPassword == password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	switch {
	case !s.signedIn:
		return smtp.ErrAuthRequired
	case s.server.Busy.Load():
		return &smtp.SMTPError{Code: 451, Message: "Try again later"}
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(data io.Reader) error {
	parsed, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject"))
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(parsed.Body))
	if err != nil {
		return err
	}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.messages = append(s.server.messages, Message{s.to, parsed.Header, subject, strings.ReplaceAll(string(body), "\r\n", "\n")})
	return nil
}

func selfSigned(tb testing.TB, file string) tls.Certificate {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(tb, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(tb, err)
	check(tb, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
