package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/throttle"
)

const (
	maxBadTokens = 200
	// checksAtOnce is shared by all the addresses that are past maxBadTokens; one alone gets one.
	checksAtOnce = 2
	checkWait    = 5 * time.Second
	refusalDelay = 250 * time.Millisecond
)

// tokenGuard keeps floods of bad tokens off the database. An address that has sent too many is not shut out,
// since good agents may share it: its tokens are checked one at a time, and one that works skips that line
// from then on. Skipping it grants nothing, because the door checks every token again.
type tokenGuard struct {
	reader   *access.Reader
	failures *throttle.Recent[netip.Addr]
	working  *throttle.Recent[[sha256.Size]byte]
	checks   *throttle.Share[netip.Addr]
}

func newTokenGuard(reader *access.Reader) *tokenGuard {
	return &tokenGuard{
		reader: reader, failures: throttle.NewRecent[netip.Addr](time.Minute),
		working: throttle.NewRecent[[sha256.Size]byte](10 * time.Minute), checks: throttle.NewShare[netip.Addr](checksAtOnce),
	}
}

func (g *tokenGuard) guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := strings.TrimSpace(c.Request().Header.Get(echo.HeaderAuthorization))
		if scheme, _, _ := strings.Cut(header, " "); !strings.EqualFold(scheme, "Bearer") {
			return next(c)
		}
		source := sourceOf(c)
		if g.failures.Count(source) >= maxBadTokens && !g.works(c.Request(), source, sha256.Sum256([]byte(header))) {
			time.Sleep(refusalDelay)
			c.Response().Header().Set(echo.HeaderRetryAfter, "60")
			return turnAway(c, fault.New(http.StatusTooManyRequests, fault.CodeRateLimited,
				"Too many missing, expired or revoked tokens have come from this address. A current token still works."))
		}
		err := next(c)
		if c.Response().Status == http.StatusUnauthorized {
			g.failures.Add(source)
			g.working.Forget(sha256.Sum256([]byte(header)))
		}
		return err
	}
}

// works is also true when the check fails for another reason than the token, which the door will then tell.
func (g *tokenGuard) works(request *http.Request, source netip.Addr, token [sha256.Size]byte) bool {
	if g.working.Count(token) > 0 {
		return true
	}
	credential, err := access.ForHeaders(request.Header.Get)
	if err == nil {
		if g.checks.Take(request.Context(), source, 1, checkWait) != nil {
			return false
		}
		// A caller that hangs up would otherwise cost a database connection each time.
		_, err = g.reader.Read(context.WithoutCancel(request.Context()), credential, nil)
		g.checks.Return(source, 1)
	}
	if fault.Has(err, fault.CodeUnauthorized) {
		g.failures.Add(source)
		return false
	}
	if err == nil {
		g.working.Add(token)
	}
	return true
}
