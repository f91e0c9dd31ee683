package insight

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

func TestSealingGoesOnAfterARestoreIntoAnotherCluster(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	org, checkpoint := sealedOrg(t, server)
	var binaries string
	if err := server.DB.People.QueryRow(t.Context(), `SELECT setting FROM pg_config WHERE name = 'BINDIR'`).Scan(&binaries); err != nil {
		t.Fatal(err)
	}
	if _, err := exec.LookPath(filepath.Join(binaries, "pg_dump")); err != nil {
		t.Skip("this PostgreSQL came without pg_dump")
	}
	server.Stop()
	for _, at := range []time.Time{time.Now().Add(-time.Hour), time.Now()} {
		server.Exec(t, insertEvent, org.ID, id.At[id.Event](at), at)
	}

	cluster, err := postgres.StartTemporary(t.Context(), postgres.Volatile, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	dump, err := exec.CommandContext(t.Context(), filepath.Join(binaries, "pg_dump"), "--no-owner", server.DatabaseURL).Output()
	if err != nil {
		t.Fatal(err)
	}
	restore := exec.CommandContext(t.Context(), filepath.Join(binaries, "psql"), "--quiet", "--set=ON_ERROR_STOP=1", cluster.URL())
	restore.Stdin = bytes.NewReader(dump)
	if out, err := restore.CombinedOutput(); err != nil {
		t.Fatalf("restore: %v\n%s", err, out)
	}
	db, err := postgres.Open(t.Context(), cluster.URL())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)

	org.Server = (&harness.Server{DatabaseURL: cluster.URL(), DataDir: server.DataDir, DB: db}).Another(t)
	org.Owner.URL = org.Server.URL
	org.Owner.Create(t, "notes/restored", "Text").Want(http.StatusOK)
	harness.Eventually(t, "every event is sealed, with nobody asking", func() bool { return unsealed(t, org) == 0 })
	export := run(t, org, "audit", "export")
	if verify(t, export, checkpoint, ""); strings.Count(export, "\n") != 11 {
		t.Errorf("want 11 events:\n%s", export)
	}
}
