package folder_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/change/changetest"
	"countersign/internal/folder"
	"countersign/internal/policy"
	"countersign/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func read(org *changetest.Org) *folder.Set {
	set := new(folder.Set)
	org.Send(func(b *pgx.Batch) { folder.Queue(b, org.ID, set) })
	return set
}

func store(org *changetest.Org, capabilities map[string]string) *folder.Set {
	org.Exec(`DELETE FROM folders WHERE org_id = $1`)
	for path, capability := range capabilities {
		org.Exec(`INSERT INTO folders VALUES ($1, $2, $3, $4)`, change.KeyOf(path), path, capability)
	}
	return read(org)
}

func TestTheNearestFolderWinsAndNothingWidensNever(t *testing.T) {
	set := store(changetest.NewOrg(t), map[string]string{
		"Finance": "none", "finance/drafts": "write", "hr": "never", "hr/open": "write", "odd": "WRITE", "odd/open": "write", "a/b/c": "read",
	})
	for path, want := range map[change.PathKey]policy.Capability{
		"note": "propose", "finance": "none", "finance/q1": "none", "finance/drafts/x/y": "write", "finance-old/q1": "propose",
		"hr/x": "none", "hr/open/x": "none", "odd/x": "none", "odd/open/x": "none", "a/b/x": "propose", "a/b/c/x": "read",
	} {
		if got := set.Capability(path, "propose"); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	if got := (*folder.Set)(nil).Capability("a/b", "everything"); got != "none" {
		t.Errorf("an unknown default reads as %s", got)
	}
	if n := testing.AllocsPerRun(10, func() { set.Capability("finance/drafts/x/y", "write") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestListSaysWhichFolderGaveEachCapability(t *testing.T) {
	t.Parallel()
	set := store(changetest.NewOrg(t), map[string]string{"HR": "never", "hr/open": "write", "hr-old": "read"})
	want := []folder.Folder{
		{Path: "HR", Own: "never", Effective: "none", From: "HR"},
		{Path: "hr/open", Own: "write", Effective: "none", From: "HR"},
		{Path: "hr-old", Own: "read", Effective: "read", From: "hr-old"},
		{Path: "hr-old/2020", Effective: "read", From: "hr-old"},
		{Path: "notes", Effective: "write"},
	}
	if got := set.List("write", "notes", "hr", "hr-old/2020"); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestSQLHidesExactlyWhatAgentsMayNotRead(t *testing.T) {
	t.Parallel()
	org, random := changetest.NewOrg(t), rand.New(rand.NewPCG(5, 6))
	names := []string{"a", "a0", "a-b", "a b", "é", "%_"}
	paths := slices.Clone(names)
	for i := range 6 + 36 {
		for _, name := range names {
			paths = append(paths, paths[i]+"/"+name)
		}
	}
	visible := func(hidden folder.Hidden) (got []string) {
		org.Send(func(b *pgx.Batch) {
			b.Queue(`SELECT array(SELECT k FROM unnest($1::text[]) k WHERE `+folder.VisibleSQL("k", "$2")+`)`, paths, hidden).
				QueryRow(func(row pgx.Row) error { return row.Scan(&got) })
		})
		return got
	}
	for range 60 {
		capabilities := map[string]string{}
		for range random.IntN(14) {
			capabilities[paths[random.IntN(1+random.IntN(60))]] = string(folder.Capabilities[random.IntN(5)])
		}
		set, orgDefault := store(org, capabilities), policy.Capabilities[random.IntN(2)]
		want := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !set.Capability(change.PathKey(path), orgDefault).Readable() })
		if got := visible(set.Hidden(orgDefault)); !slices.Equal(got, want) {
			t.Fatalf("%v under %s: got %q, want %q", capabilities, orgDefault, got, want)
		}
	}
	if all, none := visible(folder.NothingHidden), visible(nil); len(all) != len(paths) || len(none) != 0 {
		t.Errorf("a person sees %d of %d, and a nil Hidden shows %d", len(all), len(paths), len(none))
	}
}

func TestSetFolder(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	const open = `{"path":"finance","capability":"write"}`
	first := org.Plan(folder.Target, open)
	if touch := first.Touches[0]; touch.Needs != change.Admin || touch.Effects != policy.EffectAdministrative {
		t.Errorf("touch %+v", touch)
	}
	if got := org.Apply(folder.Target, `{"path":" /Finance/ ","capability":" Never"}`); string(got) != `{"before":"","after":"never"}` {
		t.Errorf("detail %s", got)
	}
	if read(org).Capability("finance/q1", "write") != "none" || read(org.Neighbour()).Capability("finance/q1", "write") != "write" {
		t.Error("the setting must hold in its org and no other")
	}
	if !org.Plan(folder.Target, `{"path":"FINANCE","capability":"never"}`).Unchanged || !org.Plan(folder.Target, `{"path":"other","capability":null}`).Unchanged {
		t.Error("setting what is already so is a change")
	}
	second := org.Plan(folder.Target, open)
	if shown := string(change.Encode(second.Preview())); second.Base == first.Base || !strings.Contains(shown, "now hidden") || !strings.Contains(shown, `"before":"Never","after":"Write"`) {
		t.Errorf("base moved: %v; preview %s", second.Base != first.Base, shown)
	}
	if warnings := org.Plan(folder.Target, `{"path":"finance/x","capability":"write"}`).Preview().Warnings; fmt.Sprint(warnings) != "[This has no effect while Finance is set to Never.]" {
		t.Errorf("warnings %q", warnings)
	}
	org.Apply(folder.Target, open)
	org.Apply(folder.Target, `{"path":"finance","capability":null}`)
	if left := read(org).List("write"); len(left) != 0 {
		t.Errorf("left %+v", left)
	}
}

func TestSetFolderNamesTheFieldAtFault(t *testing.T) {
	t.Parallel()
	for payload, field := range map[string]string{
		`{"capability":"read"}`: "path", `{"path":"a/../b","capability":"read"}`: "path", `{"path":"a/**","capability":"none"}`: "path",
		`{"path":"a","capability":"all"}`: "capability", `{"path":"a","mode":"read"}`: "mode", `{"path":"a"}`: "capability",
	} {
		changetest.WantRefused(t, folder.Target, payload, field)
	}
}
