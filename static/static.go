// Package static holds the console's stylesheet, script and icon.
// Every file in css joins the one stylesheet, and every file in js the one script, in order of name.
package static

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
)

//go:embed css/*.css js/*.js icon.svg
var files embed.FS

// Asset is one file that pages link to. Its URL changes whenever its content does.
type Asset struct {
	URL         string
	contentType string
	content     []byte
}

// The assets.
var (
	Stylesheet = join("css/*.css", "text/css; charset=utf-8")
	Script     = join("js/*.js", "text/javascript; charset=utf-8")
	Icon       = join("icon.svg", "image/svg+xml")
)

func join(pattern, contentType string) Asset {
	names, _ := fs.Glob(files, pattern) // the patterns are constants
	var content []byte
	for _, name := range names {
		text, _ := files.ReadFile(name) // an embedded file that was just listed
		content = append(append(content, text...), '\n')
	}
	sum := sha256.Sum256(content)
	return Asset{URL: fmt.Sprintf("/static/%x%s", sum[:8], path.Ext(pattern)), contentType: contentType, content: content}
}

// ServeHTTP sends the asset, to be cached for good.
func (a Asset) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", a.contentType)
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(a.content) // nothing can be done for a reader who has left
}
