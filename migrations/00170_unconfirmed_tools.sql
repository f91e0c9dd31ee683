-- +goose Up
-- Review asks for these on every visit, and there are nearly always none.
CREATE INDEX upstream_tools_to_confirm ON upstream_tools (org_id) WHERE waits AND offered IS NOT NULL;
