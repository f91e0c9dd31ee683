package console

import (
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/views"
)

const foldersPerPage = 50

type folderPages struct{}

// MountFolders adds the Folders tab of Settings.
func (c *Console) MountFolders() {
	p := folderPages{}
	c.org.GET("/settings/folders", opened(p.show))
	c.org.POST("/settings/folders", p.set)
	c.org.POST("/settings/folders/default", p.setDefault)
}

func (p folderPages) show(v *visit, status int, form views.Form) error {
	a, view, err := readAdministration(v, nil)
	if err != nil {
		return err
	}
	grid := views.FolderGrid{Administration: a, After: v.QueryParam("after")}
	err = v.console.config.Reader.Send(v.ctx(), view, func(b *change.Batch) {
		view.Folders.QueueGrid(b, &view.Caller, grid.After, foldersPerPage, &grid.Page)
	})
	if err != nil {
		return err
	}
	return v.page(status, "Folders", views.FoldersPage(grid, form))
}

func (p folderPages) set(v *visit) error {
	form := v.form()
	if !form.Values.Has("capability") { // an empty one clears the folder
		return v.invalid(form, fault.Invalid("capability", "Choose what agents may do in the folder."), p.show)
	}
	patch := folder.Patch{Path: form.Get("path"), Capability: policy.Capability(form.Get("capability"))}
	return p.save(v, change.With(change.OpSetFolder, patch), v.Request().URL.RequestURI(), "The folder "+form.Trimmed("path")+" is saved.")
}

func (p folderPages) setDefault(v *visit) error {
	capability, err := change.OneOf("default_capability", policy.Capability(v.form().Get("default_capability")), policy.Capabilities)
	if err != nil {
		return err
	}
	return p.save(v, change.With(change.OpSetSetting, org.Patch{DefaultCapability: capability}), v.orgURL("settings", "folders"),
		"The default capability is now "+folder.Label(capability)+".")
}

func (p folderPages) save(v *visit, asked change.Change, back, message string) error {
	if shown, err := v.console.replayFirst(v, back, asked); shown || err != nil {
		return err
	}
	if err := v.submit(asked); err != nil {
		return v.invalid(v.form(), err, p.show)
	}
	return v.done(back, message)
}
