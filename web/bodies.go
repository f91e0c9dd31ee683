package web

import (
	"bytes"
	"io"
	"net/http"
	"net/netip"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/throttle"
)

const (
	smallBody = 32 << 10
	// bodyRoom is for all the larger bodies being worked on. The work takes several times as much memory.
	bodyRoom = 3 * change.MaxRequest
	roomWait = 30 * time.Second
	// slowestUpload is in bytes a second.
	slowestUpload = 64 << 10
)

// boundBodies limits each body, and makes large ones wait unread until there is room for them.
// A client that only announces a large body takes no room.
func boundBodies(clientTimeout time.Duration) echo.MiddlewareFunc {
	room := throttle.NewShare[netip.Addr](bodyRoom)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request, writer := c.Request(), c.Response().Writer
			size := request.ContentLength
			if size == 0 {
				return next(c)
			}
			body := &timedBody{ReadCloser: request.Body, connection: http.NewResponseController(writer), deadline: time.Now().Add(clientTimeout)}
			if request.Body = body; size > 0 && size <= smallBody {
				return next(c)
			}
			if size < 0 || size > change.MaxRequest {
				size = change.MaxRequest
			}
			start, err := io.ReadAll(io.LimitReader(body, smallBody))
			if err != nil {
				return turnAway(c, fault.New(http.StatusBadRequest, fault.CodeMalformed, "The request's body did not arrive whole."))
			}
			request.Body = http.MaxBytesReader(writer, io.NopCloser(io.MultiReader(bytes.NewReader(start), body)), change.MaxRequest)
			if body.ended {
				return next(c)
			}
			source := sourceOf(c)
			if room.Take(request.Context(), source, size, roomWait) != nil {
				return turnAway(c, fault.New(http.StatusServiceUnavailable, fault.CodeUnavailable,
					"The server is busy with other large requests. Nothing was changed; try again shortly."))
			}
			defer room.Return(source, size)
			body.deadline = time.Now().Add(clientTimeout + time.Duration(size/slowestUpload)*time.Second)
			return next(c)
		}
	}
}

// timedBody sets its deadline before every read, because huma clears the server's.
type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	deadline   time.Time
	ended      bool
}

func (b *timedBody) Read(into []byte) (int, error) {
	// Past the end, net/http is watching the connection, and a deadline would cancel the request.
	if !b.ended {
		if err := b.connection.SetReadDeadline(b.deadline); err != nil {
			return 0, err
		}
	}
	n, err := b.ReadCloser.Read(into)
	b.ended = b.ended || err != nil
	return n, err
}
