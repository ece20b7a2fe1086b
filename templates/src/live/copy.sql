-- The statements that create an empty copy of the tables in the JSON array $1, and of the tables,
-- views and functions with a name in $2, after all that they depend on.
WITH RECURSIVE edges (classid, objid, refclassid, refobjid) AS MATERIALIZED (
    SELECT classid, objid, refclassid, refobjid FROM pg_depend WHERE objid >= 16384
    UNION ALL SELECT 'pg_class'::regclass, adrelid, tableoid, oid FROM pg_attrdef
    UNION ALL SELECT 'pg_class'::regclass, conrelid, tableoid, oid FROM pg_constraint WHERE conparentid = 0
    UNION ALL SELECT 'pg_class'::regclass, indrelid, 'pg_class'::regclass, indexrelid FROM pg_index
    UNION ALL SELECT 'pg_class'::regclass, tgrelid, tableoid, oid FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT 'pg_class'::regclass, polrelid, tableoid, oid FROM pg_policy
    UNION ALL SELECT 'pg_class'::regclass, ev_class, tableoid, oid FROM pg_rewrite
), used (classid, objid) AS (
    SELECT tableoid, oid FROM pg_class
    WHERE oid IN (SELECT to_regclass(name) FROM json_array_elements_text($1::json) name)
       OR (oid >= 16384 AND relkind IN ('r', 'p', 'v', 'S') AND $2::jsonb ? lower(relname))
    UNION SELECT tableoid, oid FROM pg_proc WHERE oid >= 16384 AND $2::jsonb ? lower(proname)
    UNION SELECT tableoid, oid FROM pg_type WHERE oid >= 16384 AND $2::jsonb ? lower(typname) AND typrelid = 0
    UNION SELECT e.refclassid, e.refobjid FROM used JOIN edges e USING (classid, objid)
), needed AS (
    -- An extension creates its own members, and an oid below 16384 is the server's own.
    SELECT classid, objid FROM used WHERE objid >= 16384 AND NOT EXISTS (
        SELECT FROM pg_depend e
        WHERE e.classid = used.classid AND e.objid = used.objid AND e.deptype = 'e')
), relations AS (
    SELECT c.oid, relkind, relrowsecurity, relforcerowsecurity,
           format('%s.%I', relnamespace::regnamespace, relname) AS name
    FROM pg_class c WHERE (c.tableoid, c.oid) IN (TABLE needed)
), original AS (
    SELECT * FROM relations WHERE relkind IN ('r', 'p')
), statements (stage, oid, statement) AS (
    SELECT 1, n.oid, format('CREATE SCHEMA IF NOT EXISTS %I', n.nspname)
    FROM pg_namespace n WHERE (n.tableoid, n.oid) IN (TABLE needed)
    UNION ALL
    SELECT 2, e.oid, format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', e.extname, e.extnamespace::regnamespace)
    FROM pg_extension e WHERE (e.tableoid, e.oid) IN (TABLE needed)
    UNION ALL
    SELECT 3, c.oid, format('CREATE SEQUENCE %s.%I', c.relnamespace::regnamespace, c.relname)
    FROM pg_class c WHERE c.relkind = 'S' AND (c.tableoid, c.oid) IN (TABLE needed)
    UNION ALL
    -- The column with the locale has had three names.
    SELECT 3, c.oid, format('CREATE COLLATION %s.%I (provider = %s, locale = %L, deterministic = %s)',
        c.collnamespace::regnamespace, c.collname, CASE c.collprovider WHEN 'i' THEN 'icu' ELSE 'libc' END,
        COALESCE(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', c.collcollate::text),
        c.collisdeterministic::text)
    FROM pg_collation c WHERE (c.tableoid, c.oid) IN (TABLE needed)
    UNION ALL
    SELECT 4, t.oid, format('CREATE %s %s.%I AS %s',
        CASE t.typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, t.typnamespace::regnamespace, t.typname,
        CASE t.typtype
            WHEN 'e' THEN (SELECT format('ENUM (%s)', string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder))
                           FROM pg_enum WHERE enumtypid = t.oid)
            WHEN 'c' THEN (SELECT format('(%s)', string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum))
                           FROM pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped)
            WHEN 'r' THEN (SELECT format('RANGE (subtype = %s)', rngsubtype::regtype) FROM pg_range WHERE rngtypid = t.oid)
            ELSE concat_ws(' ', format_type(t.typbasetype, t.typtypmod), 'DEFAULT ' || pg_get_expr(t.typdefaultbin, 0),
                (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint WHERE contypid = t.oid))
        END)
    FROM pg_type t WHERE t.typtype IN ('e', 'c', 'r', 'd') AND (t.tableoid, t.oid) IN (TABLE needed)
        AND t.typrelid NOT IN (SELECT oid FROM relations WHERE relkind <> 'c')
    UNION ALL
    -- A function that takes or returns a table's rows must follow that table.
    SELECT CASE WHEN EXISTS (
        SELECT FROM pg_depend d JOIN pg_class c ON d.refobjid IN (c.oid, c.reltype) JOIN original o ON o.oid = c.oid
        WHERE d.classid = p.tableoid AND d.objid = p.oid) THEN 8 ELSE 4 END, p.oid, rtrim(pg_get_functiondef(p.oid), E'\n')
    FROM pg_proc p WHERE p.prokind IN ('f', 'p') AND (p.tableoid, p.oid) IN (TABLE needed)
    UNION ALL
    SELECT 5, o.oid, format(E'CREATE TABLE %s (\n    %s\n)', o.name, string_agg(concat_ws(' ',
        quote_ident(a.attname),
        format_type(a.atttypid, a.atttypmod),
        CASE WHEN a.attcollation <> t.typcollation THEN 'COLLATE ' || a.attcollation::regcollation END,
        CASE WHEN a.attnotnull THEN 'NOT NULL' END,
        CASE WHEN a.attidentity = 'a' THEN 'GENERATED ALWAYS AS IDENTITY'
             WHEN a.attidentity = 'd' THEN 'GENERATED BY DEFAULT AS IDENTITY'
             WHEN a.attgenerated <> '' THEN format('GENERATED ALWAYS AS (%s) STORED', pg_get_expr(d.adbin, d.adrelid))
             ELSE 'DEFAULT ' || pg_get_expr(d.adbin, d.adrelid) END), E',\n    ' ORDER BY a.attnum))
    FROM original o
    JOIN pg_attribute a ON a.attrelid = o.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    GROUP BY o.oid, o.name
    UNION ALL
    SELECT 6, k.oid, format('ALTER TABLE %s ADD CONSTRAINT %I %s', o.name, k.conname, pg_get_constraintdef(k.oid))
    FROM original o JOIN pg_constraint k ON k.conrelid = o.oid AND k.contype IN ('c', 'p', 'u', 'x')
    UNION ALL
    SELECT 7, i.indexrelid, pg_get_indexdef(i.indexrelid)
    FROM original o JOIN pg_index i ON i.indrelid = o.oid
    WHERE NOT EXISTS (SELECT FROM pg_constraint k WHERE k.conindid = i.indexrelid AND k.contype <> 'f')
    UNION ALL
    SELECT 8, r.oid, format(E'CREATE VIEW %s AS\n%s', r.name, rtrim(pg_get_viewdef(r.oid), ';'))
    FROM relations r WHERE r.relkind IN ('v', 'm')
    UNION ALL
    SELECT 9, k.oid, format('ALTER TABLE %s ADD CONSTRAINT %I %s', o.name, k.conname, pg_get_constraintdef(k.oid))
    FROM original o JOIN pg_constraint k ON k.conrelid = o.oid AND k.contype = 'f' AND k.conparentid = 0
    UNION ALL
    SELECT 10, t.oid, pg_get_triggerdef(t.oid)
    FROM relations r JOIN pg_trigger t ON t.tgrelid = r.oid AND NOT t.tgisinternal AND t.tgenabled <> 'D'
    UNION ALL
    SELECT 11, o.oid, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY%s', o.name,
        CASE WHEN o.relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END)
    FROM original o WHERE o.relrowsecurity
    UNION ALL
    -- Roles belong to a server, and the test's may lack one that a policy is for.
    SELECT 12, p.oid, CASE WHEN p.polroles = '{0}' THEN s.policy
        ELSE format('DO $policy$ BEGIN %s; EXCEPTION WHEN undefined_object THEN NULL; END $policy$', s.policy) END
    FROM original o JOIN pg_policy p ON p.polrelid = o.oid, LATERAL (SELECT concat(
        format('CREATE POLICY %I ON %s', p.polname, o.name),
        CASE WHEN NOT p.polpermissive THEN ' AS RESTRICTIVE' END,
        CASE p.polcmd WHEN 'r' THEN ' FOR SELECT' WHEN 'a' THEN ' FOR INSERT' WHEN 'w' THEN ' FOR UPDATE' WHEN 'd' THEN ' FOR DELETE' END,
        (SELECT ' TO ' || string_agg(role::regrole::text, ', ') FROM unnest(p.polroles) role WHERE role <> 0),
        ' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')') AS policy) s
)
SELECT statement FROM statements ORDER BY stage, oid
