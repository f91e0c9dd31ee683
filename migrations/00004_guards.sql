-- +goose Up
-- These triggers hold whatever code path writes. They guard against bugs and stray scripts,
-- not against the database's owner. Each refusal's message is its name.

-- A person's transaction says so by setting countersign.person; any other is taken for an agent's.
-- +goose StatementBegin
CREATE FUNCTION acting_person(org uuid, roles text[]) RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT account_id FROM members
    WHERE org_id = org AND role = ANY (roles)
      AND account_id = nullif(current_setting('countersign.person', true), '')::uuid
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '%', TG_ARGV[0] USING ERRCODE = 'check_violation';
END $$;
-- +goose StatementEnd

CREATE TRIGGER trail_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('trail_append_only');
CREATE TRIGGER approval_immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON approvals
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('approval_immutable');

CREATE TRIGGER posted_version_kept BEFORE DELETE ON versions
    FOR EACH ROW WHEN (OLD.status = 'posted') EXECUTE FUNCTION refuse('posted_immutable');
CREATE TRIGGER posted_version_frozen BEFORE UPDATE ON versions
    FOR EACH ROW WHEN ('posted' IN (OLD.status, NEW.status)) EXECUTE FUNCTION refuse('posted_immutable');
CREATE TRIGGER versions_kept BEFORE TRUNCATE ON versions
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('posted_immutable');
CREATE TRIGGER records_kept BEFORE TRUNCATE ON records
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('posted_immutable');
CREATE TRIGGER posted_record_kept BEFORE DELETE ON records
    FOR EACH ROW WHEN (OLD.status = 'posted') EXECUTE FUNCTION refuse('posted_immutable');
CREATE TRIGGER posted_record_frozen
    BEFORE UPDATE OF id, org_id, path_key, path, kind, status, visibility, deleted, purged, version, cancels ON records
    FOR EACH ROW WHEN (OLD.status = 'posted') EXECUTE FUNCTION refuse('posted_immutable');

-- A record counts as posted only on a posted version, so the version's check cannot be skipped.
-- +goose StatementBegin
CREATE FUNCTION check_posted_record() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM versions WHERE record_id = NEW.id AND version = NEW.version AND status = 'posted') THEN
        RAISE EXCEPTION 'approval_required' USING ERRCODE = 'check_violation';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER posted_record_has_version AFTER INSERT OR UPDATE OF status ON records
    FOR EACH ROW WHEN (NEW.status = 'posted') EXECUTE FUNCTION check_posted_record();

-- +goose StatementBegin
CREATE FUNCTION check_nothing_posted_before() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM records WHERE id = NEW.record_id AND status = 'posted' AND version < NEW.version) THEN
        RAISE EXCEPTION 'posted_immutable' USING ERRCODE = 'check_violation';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER no_version_after_posting AFTER INSERT ON versions
    FOR EACH ROW WHEN (NEW.version > 1) EXECUTE FUNCTION check_nothing_posted_before();

-- +goose StatementBegin
CREATE FUNCTION check_posting() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    nul constant bytea := '\x00';
    content_sha text := encode(sha256(
        convert_to(NEW.path, 'UTF8') || nul || convert_to(NEW.kind, 'UTF8') || nul ||
        convert_to(NEW.body, 'UTF8') || nul || convert_to(NEW.fields, 'UTF8') || nul ||
        convert_to(NEW.status, 'UTF8') || nul || convert_to(NEW.visibility, 'UTF8') || nul), 'hex');
BEGIN
    IF NEW.agent_id IS NULL AND NEW.account_id = acting_person(NEW.org_id, '{owner,admin,editor}') THEN
        RETURN NULL;
    END IF;
    IF EXISTS (
        SELECT FROM approvals
        WHERE id = NEW.approval_id AND org_id = NEW.org_id AND record_id = NEW.record_id
          AND record_version = NEW.version - 1 AND posted_sha = content_sha
    ) AND NOT EXISTS (SELECT FROM versions WHERE record_id = NEW.record_id AND version > NEW.version) THEN
        RETURN NULL;
    END IF;
    IF EXISTS (
        SELECT FROM orgs o JOIN connections c ON c.org_id = o.id
        WHERE o.id = NEW.org_id AND c.id = NEW.connection_id AND c.agent_id = NEW.agent_id
          AND o.agent_writes = 'on' AND c.scope = 'write' AND c.revoked_at IS NULL
          AND (o.agent_posting = 'autopilot'
               OR o.agent_posting = 'review' AND (c.posting_mode = 'autopilot' OR c.kind = 'oauth' AND c.session_autopilot))
    ) THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'approval_required' USING ERRCODE = 'check_violation';
END $$;
-- +goose StatementEnd
CREATE TRIGGER posting_needs_approval AFTER INSERT ON versions
    FOR EACH ROW WHEN (NEW.status = 'posted') EXECUTE FUNCTION check_posting();

CREATE TRIGGER approval_by_a_person BEFORE INSERT ON approvals
    FOR EACH ROW WHEN (NEW.account_id IS DISTINCT FROM acting_person(NEW.org_id, '{owner,admin,editor}'))
    EXECUTE FUNCTION refuse('approval_by_a_person');
CREATE TRIGGER proposal_decided_by_a_person BEFORE UPDATE OF state ON proposals
    FOR EACH ROW WHEN (NEW.state IN ('approved', 'rejected') AND acting_person(NEW.org_id, '{owner,admin,editor}') IS NULL)
    EXECUTE FUNCTION refuse('approval_by_a_person');

CREATE TRIGGER loosened_by_a_person BEFORE UPDATE OF agent_writes, verification, agent_posting ON orgs
    FOR EACH ROW WHEN (
        (NEW.agent_writes = 'on' AND OLD.agent_writes IS DISTINCT FROM 'on'
         OR NEW.verification = 'off' AND OLD.verification <> 'off'
         OR NEW.agent_posting = 'autopilot' AND OLD.agent_posting <> 'autopilot'
         OR NEW.agent_posting = 'review' AND OLD.agent_posting NOT IN ('review', 'autopilot'))
        AND acting_person(NEW.id, '{owner,admin}') IS NULL)
    EXECUTE FUNCTION refuse('loosened_by_a_person');
CREATE TRIGGER autopilot_allowed_by_a_person BEFORE UPDATE OF posting_mode, session_autopilot ON connections
    FOR EACH ROW WHEN (
        (NEW.session_autopilot AND NOT OLD.session_autopilot OR NEW.posting_mode = 'autopilot' AND OLD.posting_mode <> 'autopilot')
        AND acting_person(NEW.org_id, '{owner,admin,editor}') IS NULL)
    EXECUTE FUNCTION refuse('loosened_by_a_person');
