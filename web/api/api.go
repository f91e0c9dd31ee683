// Package api is the REST door. Each file mounts the calls of one noun; OpenAPI is made from their types.
package api

import (
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
)

// API serves /api.
type API struct {
	reader *access.Reader
	gate   *gate.Gate
	log    *slog.Logger
	mux    *http.ServeMux
	huma   huma.API
}

// New returns an API with no calls yet.
func New(reader *access.Reader, g *gate.Gate, baseURL string, log *slog.Logger) *API {
	huma.DefaultArrayNullable = false // an empty list is sent as []
	huma.NewErrorWithContext = failBeforeRoute
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[change.Nullable[int]](), reflect.TypeFor[*int]())
	schemas.RegisterTypeAlias(reflect.TypeFor[change.Nullable[policy.WriteMode]](), reflect.TypeFor[*string]())
	format := huma.Format{Marshal: func(w io.Writer, v any) error {
		return json.MarshalWrite(w, v, jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	}}
	mux := http.NewServeMux()
	a := &API{reader: reader, gate: g, log: log, mux: mux, huma: humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0", Info: &huma.Info{Title: "Countersign", Version: "1"}, Servers: []*huma.Server{{URL: baseURL}},
			Security: []map[string][]string{{"bearer": {}}},
			Components: &huma.Components{
				Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}},
			},
		},
		OpenAPIPath: "/api/openapi", Formats: map[string]huma.Format{jsonType: format, "json": format}, DefaultFormat: jsonType,
	})}
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", problemType)
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write(change.Encode(wire.ProblemOf(fault.NotFound("call; /api/openapi.json lists the methods and paths"))))
	})
	return a
}

// Mount serves every call that is, or will be, added.
func (a *API) Mount(e *echo.Echo) {
	e.Any("/api/*", func(c echo.Context) error {
		c.Response().Header().Set("Cache-Control", "no-store")
		a.mux.ServeHTTP(c.Response(), c.Request())
		return nil
	})
}

// schemaName puts the package first where types of several packages share a name.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	pkg := t.PkgPath()[strings.LastIndex(t.PkgPath(), "/")+1:]
	if pkg == "" || pkg == "wire" || pkg == "api" {
		return name
	}
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}
