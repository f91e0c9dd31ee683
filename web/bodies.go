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
			if size >= 0 && size <= smallBody {
				return next(c)
			}
			if size < 0 || size > change.MaxRequest {
				size = change.MaxRequest
			}
			start, err := readStart(request.Body)
			request.Body = http.MaxBytesReader(writer, io.NopCloser(io.MultiReader(bytes.NewReader(start), request.Body)), change.MaxRequest)
			if err == io.EOF { //nolint:errorlint // a reader never wraps it
				return next(c)
			}
			if err != nil {
				return turnAway(c, fault.New(http.StatusBadRequest, fault.CodeMalformed, "The request's body did not arrive whole."))
			}
			source := sourceOf(c)
			if room.Take(request.Context(), source, size, roomWait) != nil {
				return turnAway(c, fault.New(http.StatusServiceUnavailable, fault.CodeUnavailable,
					"The server is busy with other large requests. Nothing was changed; try again shortly."))
			}
			defer room.Return(source, size)
			deadline := time.Now().Add(clientTimeout + time.Duration(size/slowestUpload)*time.Second)
			if err := http.NewResponseController(writer).SetReadDeadline(deadline); err != nil {
				return err
			}
			return next(c)
		}
	}
}

// readStart reads as much as a small body holds. Unlike io.ReadFull, it always reports an end that it meets:
// a read deadline that was set after that would cancel the request.
func readStart(body io.Reader) (start []byte, err error) {
	start = make([]byte, smallBody)
	filled := 0
	for filled < len(start) && err == nil {
		var n int
		n, err = body.Read(start[filled:])
		filled += n
	}
	return start[:filled], err
}
