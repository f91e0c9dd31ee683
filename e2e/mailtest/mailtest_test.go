package mailtest

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"countersign/internal/mail"
)

func TestSenderAgainstARealServer(t *testing.T) {
	t.Parallel()
	server := Start(t)
	port, err := strconv.Atoi(server.port)
	check(t, err)
	roots, err := os.ReadFile(server.certificateFile)
	check(t, err)
	config := mail.Config{Host: "127.0.0.1", Port: port, RootCAs: roots, User: user, Password: password, From: "countersign@example.com"}
	send := func(config mail.Config) error {
		sender, err := mail.New(config)
		check(t, err)
		return sender.Send(t.Context(), mail.Message{To: "owner@example.com", Subject: "Über\r\nBcc: editor@example.com", Body: "one\n.\ntwö =", ID: "m1"})
	}

	untrusted, plain := config, config
	untrusted.RootCAs, plain.Security = nil, mail.None
	if err := send(untrusted); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with an unknown certificate: %v", err)
	}
	if send(plain) == nil {
		t.Error("the password went out unencrypted")
	}
	check(t, send(config))
	got := server.To("owner@example.com")
	if len(got) != 1 || !slices.Equal(got[0].To, []string{"owner@example.com"}) || got[0].Header.Get("Bcc") != "" ||
		got[0].Subject != "Über Bcc: editor@example.com" || strings.TrimSpace(got[0].Body) != "one\n.\ntwö =" ||
		got[0].Header.Get("Message-Id") != "<m1@example.com>" {
		t.Errorf("got %+v", got)
	}
}

func TestSenderGivesUpOnASilentServerWhenToldTo(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		if conn, err := listener.Accept(); err == nil {
			cancel()
			<-t.Context().Done()
			conn.Close()
		}
	}()
	sender, err := mail.New(mail.Config{Host: "127.0.0.1", Port: int(netip.MustParseAddrPort(listener.Addr().String()).Port()), From: "countersign@example.com"})
	check(t, err)
	if err := sender.Send(ctx, mail.Message{To: "owner@example.com"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
