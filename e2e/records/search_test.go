package records

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/record"
)

func TestSearch(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"words": searchWords, "follows changes": searchFollowsChanges, "large": searchLarge, "hidden": searchHidden,
		"purge": searchPurge, "shared path": listSharedPath, "reindex": reindex, "concurrent": writersFindTheirOwn,
	})
}

func search(t *testing.T, c harness.Client, q string) *harness.Response {
	t.Helper()
	return c.Get(t, "/api/records?q="+url.QueryEscape(q)).Want(200)
}

func finds(t *testing.T, c harness.Client, q string, paths ...string) {
	t.Helper()
	if got := search(t, c, q).Each("items", "path"); !slices.Equal(got, paths) {
		t.Errorf("%q finds %q, want %q", q, got, paths)
	}
}

// everyPage follows a listing one record at a time.
func everyPage(t *testing.T, c harness.Client, query, member string) (all []string) {
	t.Helper()
	for after := ""; ; {
		page := c.Get(t, "/api/records?limit=1&"+query+"&after="+after).Want(200, "items.#", "1")
		all = append(all, page.Each("items", member)...)
		if after = page.Text("next"); after == "" {
			return all
		}
	}
}

func searchWords(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	c.Create(t, "a/menu", strings.Repeat("Filler. ", 40)+"The Café in Łódź\r\nserves cre\u0300me, Straße 12.").Want(200)
	c.Create(t, "z/Café-plans", "東京都に住む. ΟΔΌΣ. O'Brien").Want(200)
	do(t, c, J{"op": "create", "path": "inv", "fields": J{"customer": J{"name": "Müller\nGmbH"}, "lines": []J{{"amount": 1250.5}}}})
	for q, want := range map[string][]string{
		"CAFE": {"z/Café-plans", "a/menu"}, "lodz crème": {"a/menu"}, " strasse  12 ": {"a/menu"}, "serv": {"a/menu"}, "menu filler": {"a/menu"},
		"京都": {"z/Café-plans"}, "住": {"z/Café-plans"}, "οδος": {"z/Café-plans"}, "o’brien": {"z/Café-plans"},
		"muller gmbh": {"inv"}, "1250.5": {"inv"}, "125": nil, "customer": nil, "cafe muller": nil, "都京": nil,
		`'lodz':* & !(\`: {"a/menu"}, "lodz\x00\xff": {"a/menu"}, "%": nil, `"'|<->`: nil, "ŀ ½ ﷺ": nil,
	} {
		finds(t, c, q, want...)
	}
	search(t, c, "lodz").Want(200, "indexing", "false",
		"items.0.excerpt", "…Filler. Filler. Filler. Filler. Filler. The Café in Łódź serves cre\u0300me, Straße 12.")
	c.Key(t, "Reader", "read").Tool(t, "search", J{"q": "muller"}).Want(200, "items.0.excerpt", "Müller GmbH · 1250.5")
	c.Get(t, "/api/records?q=cafe&folder=A").Want(200, "items.#", "1", "items.0.path", "a/menu")
	c.Get(t, "/api/records?q="+strings.Repeat("a", 1001)).Want(422, "field", "q")
	c.Get(t, "/api/records?after=nonsense").Want(422, "field", "after")
	if got := everyPage(t, c, "q=cafe", "path"); !slices.Equal(got, []string{"z/Café-plans", "a/menu"}) {
		t.Errorf("pages hold %q", got)
	}
}

func searchFollowsChanges(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	c.Create(t, "one", "apple").Want(200)
	harness.Eventually(t, "the background indexes it", func() bool {
		return o.Server.Count(t, `SELECT count(*) FROM search_words WHERE org_id = $1`, o.ID) == 1
	})
	edit(t, c, "one", "pear")
	finds(t, c, "apple")
	finds(t, c, "pear", "one")
	do(t, c, J{"op": "move", "path": "one", "to": "two"})
	finds(t, c, "one")
	finds(t, c, "two pear", "two")
	deletion := c.Change(t, J{"op": "delete", "path": "two"}).Want(200).Text("change_id")
	finds(t, c, "pear")
	do(t, c, J{"op": "undo", "payload": J{"change_id": deletion}})
	finds(t, c, "pear", "two")
	do(t, c, J{"op": "post", "path": "final", "body": "plum"})
	finds(t, c, "plum", "final")
}

func searchLarge(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	var body strings.Builder
	for i := int64(0); body.Len() < 1<<20-20; i++ {
		body.WriteString("w" + strconv.FormatInt(i, 36) + " ")
	}
	do(t, c, J{"op": "create", "path": "large", "body": "first " + body.String() + "omega", "fields": J{"a": strings.Repeat("x", 5000) + " valued"}})
	finds(t, c, "first omega valued", "large")
	finds(t, c, strings.Repeat("x", 900), "large")
	finds(t, c, "first omega absent")
	edit(t, c, "large", "first")
	finds(t, c, "omega")
	if n := o.Server.Count(t, `SELECT count(*) FROM search_words WHERE org_id = $1`, o.ID); n != 1 {
		t.Errorf("the shortened record has %d parts", n)
	}
}

func searchHidden(t *testing.T, o *harness.Org) {
	c, editor := o.Owner.Client, o.Member(t, "editor")
	o.Administer(t, "set_folder", J{"path": "hr", "capability": "none"})
	for _, path := range []string{"a", "hr/pay", "m", "z/secret"} {
		c.Create(t, path, "salary").Want(200)
	}
	do(t, c, J{"op": "set_visibility", "path": "z/secret", "visibility": "restricted"})
	o.Server.NewOrg(t, "on").Owner.Create(t, "elsewhere", "salary").Want(200)
	for _, query := range []string{"q=salary", "q="} {
		for want, caller := range map[string]harness.Client{
			"[a hr/pay m z/secret]": c, "[a hr/pay m]": editor.Client, "[a m]": editor.Key(t, "Helper", "read").Client,
		} {
			if got := fmt.Sprint(everyPage(t, caller, query, "path")); got != want {
				t.Errorf("%s gives %s, want %s", query, got, want)
			}
		}
	}
}

func searchPurge(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	c.Create(t, "leak", "hunter2").Want(200)
	finds(t, c, "hunter2", "leak")

	// An indexer reads the words before the purge, and comes to store them after it.
	recordID, _ := id.Parse[id.Record](c.Read(t, "leak").Text("id"))
	orgID, _ := id.Parse[id.Org](o.ID)
	var words record.Words
	var read, store change.Batch
	read.Queue(`UPDATE records SET indexed = false WHERE id = $1`, recordID)
	record.QueueWords(&read, []id.Record{recordID}, &words)
	must(t, o.Server.DB.People.SendBatch(t.Context(), &read).Close())
	record.QueueIndex(&store, orgID, &words)

	for when, step := range []func(){
		func() { do(t, c, J{"op": "purge", "path": "leak"}) },
		func() { must(t, o.Server.DB.People.SendBatch(t.Context(), &store).Close()) },
		func() { finds(t, c, "hunter2") },
	} {
		step()
		if n := o.Server.Count(t, `SELECT count(*) FROM search_words WHERE org_id = $1`, o.ID); n != 0 {
			t.Errorf("the index has %d rows after step %d", n, when)
		}
	}
}

func writersFindTheirOwn(t *testing.T, o *harness.Org) {
	var writers sync.WaitGroup
	for writer := range 6 {
		writers.Go(func() {
			for n := range 10 {
				word := fmt.Sprintf("w%dn%d", writer, n)
				_, createErr := o.Owner.Try(t.Context(), "POST", "/api/changes", J{"op": "create", "path": word, "body": "x" + word})
				found, err := o.Owner.Try(t.Context(), "GET", "/api/records?q=x"+word, nil)
				if err := errors.Join(createErr, err); err != nil || found.Text("items.0.path") != word {
					t.Errorf("%s is not found: %v", word, err)
				}
			}
		})
	}
	writers.Wait()
}

func listSharedPath(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	for i := range 3 {
		sha := c.Create(t, "minutes", fmt.Sprint("meeting ", i)).Want(200).Text("sha")
		do(t, c, J{"op": "set_status", "path": "minutes", "status": "archived", "expected_sha": sha})
	}
	finds(t, c, "meeting")
	for _, query := range []string{"status=archived", "status=archived&q=meeting"} {
		if ids := everyPage(t, c, query, "id"); len(ids) != 3 || len(slices.Compact(ids)) != 3 {
			t.Errorf("%s pages through %q", query, ids)
		}
	}
}

func reindex(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	writer := c.Key(t, "Writer", "write")
	c.Create(t, "note", "walnut").Want(200)
	finds(t, c, "walnut", "note")
	o.Server.Exec(t, `DELETE FROM search_words WHERE org_id = $1`, o.ID)
	finds(t, c, "walnut")
	writer.Post(t, "/api/reindex", nil).Want(200, "indexing", "false")
	finds(t, c, "walnut", "note")

	c.Key(t, "Reader", "read").Post(t, "/api/reindex", nil).Want(403, "code", "read-only")
	c.Key(t, "Proposer", "propose").Post(t, "/api/reindex", nil).Want(403, "code", "propose-only")
	o.Member(t, "viewer").Post(t, "/api/reindex", nil).Want(403, "code", "permission")
	c.Patch(t, "/api/orgs/"+o.ID+"/agent-writes", J{"mode": "off"}).Want(200)
	writer.Post(t, "/api/reindex", nil).Want(403, "code", "agent-writes-off").Has("Agent writes is off")
	c.Post(t, "/api/reindex", nil).Want(200)
}
