package api

import (
	"context"
	"strconv"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/wire"
)

// MountRecords adds the calls that read records.
func (a *API) MountRecords(browser *browse.Browser) {
	r := recordCalls{a, browser}
	route(a, op{pattern: "GET /api/records", id: "list-records", summary: "List or search records"}, r.list)
	route(a, op{pattern: "GET /api/records/{path...}", id: "read-record", summary: "Read a record"}, r.read)
	route(a, op{pattern: "GET /api/versions", id: "list-versions", summary: "List a record's versions, newest first"}, r.versions)
	route(a, op{pattern: "GET /api/versions/{version}", id: "read-version", summary: "Read one version of a record"}, r.version)
	route(a, op{pattern: "POST /api/reindex", id: "reindex", summary: "Rebuild the org's search index"}, r.reindex)
}

type recordCalls struct {
	*API
	browser *browse.Browser
}

type listRecordsInput struct {
	Call
	Paging
	Q      string `query:"q" doc:"Words that a record must have in its path, body or field values. Case and accents do not count."`
	Folder string `query:"folder"`
	Kind   string `query:"kind"`
	Status string `query:"status" doc:"Archived records are listed only when asked for."`
}

func (r recordCalls) list(ctx context.Context, in *listRecordsInput) (wire.RecordList, error) {
	view, err := r.reader.Read(ctx, in.credential, nil)
	if err != nil {
		return wire.RecordList{}, err
	}
	page, err := r.browser.List(ctx, view, browse.Query{
		Text: in.Q, Folder: in.Folder, Kind: in.Kind, Status: change.Status(in.Status), After: in.After, Limit: in.Limit,
	})
	return wire.PageOf(page), err
}

func (r recordCalls) reindex(ctx context.Context, in *struct{ Call }) (state wire.IndexState, err error) {
	view, err := r.reader.Read(ctx, in.credential, nil)
	if err == nil {
		state.Indexing, err = r.browser.Reindex(ctx, view)
	}
	return state, err
}

type readRecordInput struct {
	Call
	Path string `path:"path"`
}

func (r recordCalls) read(ctx context.Context, in *readRecordInput) (wire.Record, error) {
	found, err := r.browser.Read(ctx, in.credential, in.Path)
	if err != nil {
		return wire.Record{}, err
	}
	return wire.RecordOf(found), nil
}

type listVersionsInput struct {
	Call
	Paging
	Path string `query:"path" required:"true"`
}

func (r recordCalls) versions(ctx context.Context, in *listVersionsInput) (list wire.List[wire.Version], err error) {
	before := 0
	if in.After != "" {
		if before, err = strconv.Atoi(in.After); err != nil {
			return list, fault.Invalid("after", "after must be the next of the page before.")
		}
	}
	opened, err := r.browser.OpenPath(ctx, in.credential, in.Path)
	if err != nil {
		return list, err
	}
	versions, next, err := r.browser.Versions(ctx, opened, before, in.Limit)
	if list.Items = wire.Each(versions, wire.VersionOf); next > 0 {
		list.Next = strconv.Itoa(next)
	}
	return list, err
}

type readVersionInput struct {
	Call
	Version int    `path:"version"`
	Path    string `query:"path" required:"true"`
}

func (r recordCalls) version(ctx context.Context, in *readVersionInput) (wire.Version, error) {
	opened, err := r.browser.OpenPath(ctx, in.credential, in.Path)
	if err != nil {
		return wire.Version{}, err
	}
	version, err := r.browser.Version(ctx, opened, in.Version)
	if err != nil {
		return wire.Version{}, err
	}
	return wire.VersionOf(version), nil
}
