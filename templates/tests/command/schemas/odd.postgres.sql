-- Another schema, an enum with odd labels, a domain, a function in a default, `json`, arrays and
-- numerics, and more roles on tables of the app's.
CREATE SCHEMA "Bot";
CREATE TYPE "Bot"."who speaks" AS ENUM ('Human', 'AI', 'it''s odd');
CREATE DOMAIN short AS varchar(40) CHECK (VALUE <> '');
CREATE FUNCTION slug() RETURNS text LANGUAGE sql AS $$ SELECT md5(random()::text) $$;
CREATE TABLE orgs (id serial PRIMARY KEY);
CREATE TABLE "Bot"."select" (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  org_id integer NOT NULL REFERENCES orgs,
  "thread id" varchar(80) NOT NULL,
  speaker "Bot"."who speaks" NOT NULL,
  "fn" json NOT NULL,
  metadata jsonb,
  mood "Bot"."who speaks" NOT NULL,
  label short NOT NULL,
  slug text NOT NULL UNIQUE DEFAULT slug(),
  cost numeric(8, 2) NOT NULL,
  tags text[] NOT NULL,
  place point,
  status text NOT NULL CHECK (status IN ('shown', 'hidden')),
  "deleted on" date,
  inserted_at timestamptz(0) NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX ON "Bot"."select" (lower(label)) WHERE status = 'shown';
CREATE TABLE hooks (id bigserial PRIMARY KEY, org_id integer NOT NULL, payload jsonb NOT NULL);
CREATE TABLE mails (id bigserial PRIMARY KEY, org_id integer NOT NULL, body text NOT NULL, problem varchar(200));
CREATE TABLE sign_offs (
  id uuid PRIMARY KEY,
  org_id integer NOT NULL REFERENCES orgs,
  subject jsonb NOT NULL,
  status varchar(16) NOT NULL,
  reason text,
  created_at timestamp NOT NULL DEFAULT now()
);
