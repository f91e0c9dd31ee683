-- +goose Up
-- An empty op, effect, kind, path, tool or condition matches anything.
CREATE TABLE rules (
    org_id       uuid NOT NULL REFERENCES orgs,
    id           uuid NOT NULL,
    verdict      text NOT NULL,
    agent_id     uuid REFERENCES agents, -- NULL for the whole org
    op           text NOT NULL DEFAULT '',
    effect       text NOT NULL DEFAULT '',
    kind         text NOT NULL DEFAULT '',
    path         text NOT NULL DEFAULT '',
    tool         text NOT NULL DEFAULT '',
    condition    text NOT NULL DEFAULT '',
    ends_at      timestamptz,
    approvers    integer NOT NULL DEFAULT 0, -- these two are for Ask rules
    other_person boolean NOT NULL DEFAULT false,
    PRIMARY KEY (org_id, id)
);
CREATE INDEX rules_by_agent ON rules (agent_id, id) WHERE agent_id IS NOT NULL;
CREATE INDEX rules_by_content ON rules (org_id, path, tool, kind);
CREATE TRIGGER rules_bump_policy AFTER INSERT OR UPDATE OR DELETE ON rules
    FOR EACH ROW EXECUTE FUNCTION bump_policy_version();

-- Only a folder that sets a capability has a row.
CREATE TABLE folders (
    org_id     uuid NOT NULL REFERENCES orgs,
    path_key   text COLLATE "C" NOT NULL,
    path       text NOT NULL,
    capability text NOT NULL,
    PRIMARY KEY (org_id, path_key)
);
CREATE TRIGGER folders_bump_policy AFTER INSERT OR UPDATE OR DELETE ON folders
    FOR EACH ROW EXECUTE FUNCTION bump_policy_version();
