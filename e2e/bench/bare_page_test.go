package bench

import (
	"html"
	"net/http"

	"github.com/alexedwards/scs/pgxstore"
	"github.com/alexedwards/scs/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"
)

// barePage checks the console's session and runs one indexed query.
func barePage(pool *pgxpool.Pool) echo.HandlerFunc {
	sessions := scs.New()
	sessions.Store, sessions.HashTokenInStore = pgxstore.NewWithCleanupInterval(pool, 0), true
	return func(c echo.Context) error {
		cookie, err := c.Cookie("countersign")
		if err != nil {
			return err
		}
		ctx, err := sessions.Load(c.Request().Context(), cookie.Value)
		if err != nil {
			return err
		}
		var role string
		err = pool.QueryRow(ctx, `SELECT role FROM members WHERE org_id = $1 AND account_id = $2`, c.Param("org"), sessions.GetString(ctx, "account")).Scan(&role)
		if err != nil {
			return err
		}
		return c.HTML(http.StatusOK, "<p>"+html.EscapeString(role)+"</p>")
	}
}
