package api

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"countersign/internal/wire"
)

func (a *API) schema(body reflect.Type) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(body, true, "")
}

func (a *API) response(description, contentType string, body reflect.Type) *huma.Response {
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{contentType: {Schema: a.schema(body)}}}
}

// describe returns a call's entry with what huma cannot see: that a path parameter may hold slashes,
// and that a 403 may be the gate's answer, whose status is a word.
func (a *API) describe(method, path string) *huma.Operation {
	paths := a.huma.OpenAPI().Paths
	item := paths[path]
	entry := map[string]**huma.Operation{
		http.MethodGet: &item.Get, http.MethodPost: &item.Post, http.MethodPut: &item.Put, http.MethodPatch: &item.Patch, http.MethodDelete: &item.Delete,
	}[method]
	operation := new(**entry) // huma acts on its own
	*entry = operation
	if method != http.MethodGet {
		either := &huma.Schema{OneOf: []*huma.Schema{a.schema(reflect.TypeFor[wire.Answer]()), a.schema(reflect.TypeFor[wire.Problem]())}}
		operation.Responses["403"] = &huma.Response{Description: "A refusal.", Content: map[string]*huma.MediaType{problemType: {Schema: either}}}
	}
	if plain := strings.Replace(path, "...}", "}", 1); plain != path {
		if paths[plain] == nil {
			paths[plain] = item
		} else {
			other := paths[plain]
			other.Get, other.Put, other.Delete = cmp.Or(item.Get, other.Get), cmp.Or(item.Put, other.Put), cmp.Or(item.Delete, other.Delete)
		}
		delete(paths, path)
	}
	return operation
}

// describeBody gives a raw body its type. huma lets an empty one through, so that the error names the member that is missing.
func (a *API) describeBody(operation *huma.Operation, body reflect.Type) {
	content := a.response("", jsonType, body).Content
	*operation.RequestBody = huma.RequestBody{Content: content}
	members := a.huma.OpenAPI().Components.Schemas.SchemaFromRef(content[jsonType].Schema.Ref)
	operation.RequestBody = &huma.RequestBody{Content: content, Required: len(members.Required) > 0}
}
