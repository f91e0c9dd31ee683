package account_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/account"
	"countersign/internal/fault"
	"countersign/internal/postgres/pgtest"
)

const email, password = "owner@example.com", "a long enough passphrase"

func TestMain(m *testing.M) { pgtest.Main(m) }

func withOwner(t *testing.T) (*account.Store, account.Account) {
	t.Helper()
	store := account.NewStore(pgtest.Open(t).People)
	owner, err := store.Create(t.Context(), account.Details{Email: email, Password: password})
	wantCode(t, err, "")
	return store, owner
}

// wantCode takes "" for no error.
func wantCode(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if code == "" && err != nil || code != "" && !fault.Has(err, code) {
		t.Fatalf("got the error %v, want %q", err, code)
	}
}

func TestEmailsHaveOneStoredForm(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		" Owner@Example.COM\r\n": email, "e\u0301@example.com": "\u00e9@example.com", "a+b@example.com": "a+b@example.com",
		"": "", "owner": "", "Owner <owner@example.com>": "", "a@example.com, b@example.com": "", "a@example.com\nBcc: b@example.com": "",
		"a\u200b@example.com": "", strings.Repeat("a", 250) + "@example.com": "",
	} {
		if got, err := account.ParseEmail(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestAnEmailHasOneAccount(t *testing.T) {
	t.Parallel()
	store, owner := withOwner(t)
	_, err := store.Create(t.Context(), account.Details{Email: "OWNER@example.com", Password: "another passphrase"})
	wantCode(t, err, account.CodeEmailTaken)
	_, err = store.Ensure(t.Context(), account.Details{Email: email, Password: "another passphrase"})
	wantCode(t, err, account.CodeWrongPassword)
	if again, err := store.Ensure(t.Context(), account.Details{Email: email, Password: password}); err != nil || again != owner {
		t.Errorf("Ensure gives %+v, %v; want %+v", again, err, owner)
	}
}

func TestAPasswordIsTheSameHoweverItIsComposed(t *testing.T) {
	t.Parallel()
	store, _ := withOwner(t)
	_, err := store.SetPassword(t.Context(), email, "caf\u00e9 au lait")
	wantCode(t, err, "")
	for typed, code := range map[string]fault.Code{"cafe\u0301 au lait": "", "cafe au lait": account.CodeWrongPassword, password: account.CodeWrongPassword} {
		_, err = store.SignIn(t.Context(), account.Attempt{Email: email, Password: typed})
		wantCode(t, err, code)
	}
}

func TestOfSimultaneousPasswordChangesOneHolds(t *testing.T) {
	t.Parallel()
	store, owner := withOwner(t)
	results := make([]error, 4)
	var changes sync.WaitGroup
	for i := range results {
		changes.Go(func() {
			_, results[i] = store.ChangePassword(t.Context(), owner, account.Attempt{Password: password}, fmt.Sprint("passphrase ", i))
		})
	}
	changes.Wait()
	for i, result := range results {
		if _, err := store.SignIn(t.Context(), account.Attempt{Email: email, Password: fmt.Sprint("passphrase ", i)}); (err == nil) != (result == nil) {
			t.Errorf("change %d answered %v, and its password gives %v", i, result, err)
		}
	}
	if now, _, err := store.Get(t.Context(), owner.ID); err != nil || now.Generation != owner.Generation+1 {
		t.Errorf("the account is %+v, %v; want one generation on", now, err)
	}
}

func TestAnEndedSessionChangesNothing(t *testing.T) {
	t.Parallel()
	store, before := withOwner(t)
	_, err := store.EndSessions(t.Context(), before)
	wantCode(t, err, "")
	_, err = store.ChangePassword(t.Context(), before, account.Attempt{Password: password}, "another passphrase")
	wantCode(t, err, account.CodeSessionEnded)
}

func TestGuessesAtTheCurrentPasswordAreThrottled(t *testing.T) {
	t.Parallel()
	store, owner := withOwner(t)
	guess := account.Attempt{Password: "a guess", Source: netip.MustParseAddr("192.0.2.1")}
	for range 10 {
		_, err := store.ChangePassword(t.Context(), owner, guess, "another passphrase")
		wantCode(t, err, account.CodeWrongPassword)
	}
	guess.Password = password
	_, err := store.ChangePassword(t.Context(), owner, guess, "another passphrase")
	wantCode(t, err, fault.CodeRateLimited)
}

func TestOnlyProofTakesAnEmailFromAnUnconfirmedAccount(t *testing.T) {
	t.Parallel()
	pool := pgtest.Open(t).People
	store := account.NewStore(pool)
	save := func(newcomer *account.Newcomer, err error) error {
		wantCode(t, err, "")
		var b pgx.Batch
		newcomer.Queue(&b)
		return pool.SendBatch(t.Context(), &b).Close()
	}
	details := account.Details{Email: email, Password: password}
	first, second := account.Identity{Issuer: "i", Subject: "1", Email: email}, account.Identity{Issuer: "i", Subject: "2", Email: email}
	wantCode(t, save(store.Invited(t.Context(), details, "")), "")
	wantCode(t, save(store.Invited(t.Context(), details, "")), account.CodeEmailTaken)
	wantCode(t, save(first.Newcomer("")), "")
	wantCode(t, save(second.Newcomer("")), account.CodeEmailTaken)
	_, err := store.SignIn(t.Context(), account.Attempt{Email: email, Password: password})
	wantCode(t, err, account.CodeWrongPassword)

	holder, holderErr := store.Holder(t.Context(), email)
	bound, boundErr := store.ByIdentity(t.Context(), first)
	elsewhere, elsewhereErr := store.ByIdentity(t.Context(), account.Identity{Issuer: "another", Subject: "1", Email: email})
	wantCode(t, errors.Join(holderErr, boundErr, elsewhereErr), "")
	if bound != holder || !bound.EmailConfirmed || bound.HasPassword || !elsewhere.ID.IsZero() {
		t.Errorf("the email's account is %+v, the identity's %+v, and another issuer's %+v", holder, bound, elsewhere)
	}
}

func TestTheFirstAccountIsNeverTheProviders(t *testing.T) {
	t.Parallel()
	store := account.NewStore(pgtest.Open(t).People)
	var err error
	store.Provider, err = account.NewProvider(account.ProviderConfig{Issuer: "https://login.example.com", ClientID: "c", Domains: []string{" @Example.com"}})
	wantCode(t, err, "")
	newcomer, err := (&account.Identity{Issuer: "i", Subject: "1", Email: email}).Newcomer("")
	wantCode(t, err, "")
	wantCode(t, store.Admit(t.Context(), newcomer), account.CodeWrongSetupToken)
}

func TestAnIssuerIsHTTPSOrLocal(t *testing.T) {
	t.Parallel()
	for issuer, usable := range map[string]bool{
		"https://login.example.com/realm": true, "http://localhost:9000": true, "http://[::1]:9000": true,
		"http://login.example.com": false, "http://127.0.0.1.example.com": false, "login.example.com": false, "": false,
	} {
		if _, err := account.NewProvider(account.ProviderConfig{Issuer: issuer, ClientID: "c"}); (err == nil) != usable {
			t.Errorf("%q gives %v", issuer, err)
		}
	}
}
