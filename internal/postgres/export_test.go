package postgres

type BoundedWait = boundedWait

var (
	MigrateFiles     = migrate
	DownloadBinaries = downloadBinaries
)
