package api

import (
	"cmp"
	"context"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

// MountFolders adds the calls about what agents may do in folders.
func (a *API) MountFolders() {
	route(a, op{pattern: "GET /api/folders", id: "list-folders", summary: "List folders with what agents may do in each, and why"}, a.listFolders)
	route(a, op{pattern: "GET /api/folders/{path...}", id: "read-folder", summary: "Say what agents may do in a folder, and why"}, a.readFolder)
	route(a, op{pattern: "PUT /api/folders/{path...}", id: "set-folder", waits: true, summary: "Set a folder's capability"}, a.setFolder)
	route(a, op{pattern: "DELETE /api/folders/{path...}", id: "clear-folder", waits: true, summary: "Clear a folder's own capability"}, a.clearFolder)
}

// OnFolder is embedded in the input of a call about one folder.
type OnFolder struct {
	Call
	Path string `path:"path"`
}

type explainedFolder struct {
	folder.Folder
	Why string `json:"why" doc:"Where the effective capability comes from, in plain words."`
}

func explainFolder(f *folder.Folder) explainedFolder {
	return explainedFolder{Folder: *f, Why: f.Why()}
}

type listFoldersInput struct {
	Call
	Paging
}

func (a *API) listFolders(ctx context.Context, in *listFoldersInput) (list wire.List[explainedFolder], err error) {
	view, err := a.reader.Read(ctx, in.credential, nil)
	if err != nil {
		return list, err
	}
	var page folder.Page
	err = a.reader.Send(ctx, view, func(b *change.Batch) { view.Folders.QueueGrid(b, &view.Caller, in.After, in.Limit, &page) })
	return wire.List[explainedFolder]{Items: wire.Each(page.Items, explainFolder), Next: page.Next}, err
}

func (a *API) readFolder(ctx context.Context, in *OnFolder) (explainedFolder, error) {
	view, err := a.reader.Read(ctx, in.credential, nil)
	path, pathErr := change.ParsePath("path", in.Path)
	if err := cmp.Or(err, pathErr); err != nil {
		return explainedFolder{}, err
	}
	found := view.Folders.Explain(path, view.Org.DefaultCapability)
	if view.IsAgent() && !found.Effective.Readable() {
		return explainedFolder{}, fault.NotFound("folder")
	}
	return explainFolder(&found), nil
}

type folderCapability struct {
	Capability policy.Capability `json:"capability" enum:"write,propose,read,none,never"`
}

type setFolderInput struct {
	OnFolder
	Sends[folderCapability]
}

func (a *API) setFolder(ctx context.Context, in *setFolderInput) (explainedFolder, error) {
	capability, err := change.OneOf("capability", in.sent.Capability, folder.Capabilities)
	if err != nil {
		return explainedFolder{}, err
	}
	return a.changeFolder(ctx, &in.OnFolder, capability)
}

func (a *API) clearFolder(ctx context.Context, in *OnFolder) (explainedFolder, error) {
	return a.changeFolder(ctx, in, "")
}

func (a *API) changeFolder(ctx context.Context, in *OnFolder, capability policy.Capability) (explainedFolder, error) {
	if err := a.apply(ctx, &in.Call, change.With(change.OpSetFolder, folder.Patch{Path: in.Path, Capability: capability})); err != nil {
		return explainedFolder{}, err
	}
	return a.readFolder(ctx, in)
}
