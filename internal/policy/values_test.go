package policy

import (
	"slices"
	"strings"
	"testing"
)

func TestShapeOf(t *testing.T) {
	t.Parallel()
	bases := []Base{BaseStale, BaseUnstated, BaseCurrent}
	const stale, current = "stale-edit", "current-edit"
	for _, c := range []struct {
		edit Edit
		want [3]Shape // for each base
	}{
		{Edit{Act: ActDelete, Live: true}, [3]Shape{"delete", "delete", "delete"}},
		{Edit{Act: ActDelete}, [3]Shape{"delete", "delete", "delete"}},
		{Edit{Act: ActCreate, Live: true}, [3]Shape{"taken-address", "taken-address", "taken-address"}},
		{Edit{Act: ActCreate, Live: true, Supersedes: true}, [3]Shape{"taken-address", "taken-address", "taken-address"}},
		{Edit{Act: ActCreate, Supersedes: true}, [3]Shape{"replaces-doc", "replaces-doc", "replaces-doc"}},
		{Edit{Act: ActUpdate, Live: true, Supersedes: true}, [3]Shape{"replaces-doc", "replaces-doc", "replaces-doc"}},
		{Edit{Act: ActSplice, Supersedes: true}, [3]Shape{"replaces-doc", "replaces-doc", "replaces-doc"}},
		{Edit{Act: ActCreate}, [3]Shape{"new-doc", "new-doc", "new-doc"}},
		{Edit{Act: ActUpdate}, [3]Shape{stale, stale, stale}},
		{Edit{Act: ActSplice}, [3]Shape{stale, stale, stale}},
		{Edit{Act: ActStatus}, [3]Shape{stale, stale, stale}},
		{Edit{Act: ActUpdate, Live: true}, [3]Shape{stale, stale, current}},
		{Edit{Act: ActStatus, Live: true}, [3]Shape{stale, stale, current}},
		{Edit{Act: ActSplice, Live: true}, [3]Shape{stale, current, current}},
		{Edit{Act: ActOther, Live: true}, [3]Shape{stale, current, current}},
	} {
		for i, base := range bases {
			if c.edit.Base = base; ShapeOf(c.edit) != c.want[i] {
				t.Errorf("%+v: got %s, want %s", c.edit, ShapeOf(c.edit), c.want[i])
			}
		}
	}
}

func TestEveryCodeHasItsOwnSentence(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, code := range Codes() {
		sentence := code.Sentence("Acme")
		if seen[sentence] || !strings.HasSuffix(sentence, ".") || strings.ContainsAny(sentence, "{}") {
			t.Errorf("%s: %q", code, sentence)
		}
		seen[sentence] = true
	}
	const want = "Agent writes is off for {org} 100%s, so this waits in Review. An owner or admin can turn it on in Settings."
	if got := BecauseAgentWritesOff.Sentence("{org} 100%s"); got != want {
		t.Errorf("got %q", got)
	}
}

func TestEffectNames(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]Effects{
		"create": EffectCreate, "edit": EffectEdit, "final": EffectFinal, "destructive": EffectDestructive, "administrative": EffectAdministrative,
		"scope": EffectScope, "schema": EffectSchema, "structure": EffectStructure, "gate": EffectGate,
	} {
		if got, ok := ParseEffect(name); !ok || got != want || !slices.Equal(want.Names(), []string{name}) {
			t.Errorf("%s: got %v", name, got.Names())
		}
	}
	if _, ok := ParseEffect("read"); ok {
		t.Error("read is not an effect")
	}
}

func TestUnknownValuesReadAsTheStrictest(t *testing.T) {
	t.Parallel()
	got := []string{
		string(AgentWritesScale.Read("ON")), string(VerificationScale.Read("no")), string(Scopes.Read("admin")), string(Capabilities.Read("never")),
		string(WriteModes.Read("")), string(WritePolicies.Read("x")), string(Postings.Read("x")), string(Visibilities.Read("x")),
	}
	if want := []string{"off", "on", "read", "none", "ask_first", "review", "review_only", "restricted"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestEffectiveScope(t *testing.T) {
	t.Parallel()
	got := []Scope{ScopeWrite.Effective(On), ScopeWrite.Effective(Off), ScopeWrite.Effective(""), ScopePropose.Effective(On), ScopeRead.Effective(Off)}
	if want := []Scope{"write", "propose", "propose", "propose", "read"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
