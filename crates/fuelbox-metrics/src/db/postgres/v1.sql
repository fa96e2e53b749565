-- The body of a PL/pgSQL block. It creates sandbox_metrics, or adopts the one that is there with its rows.
DECLARE
    adopted boolean := to_regclass('sandbox_metrics') IS NOT NULL;
    item record;
BEGIN
    -- The columns that statistics read come first, because a row is decoded from its start.
    CREATE TABLE IF NOT EXISTS sandbox_metrics (
        id BIGSERIAL PRIMARY KEY,
        timestamp TIMESTAMPTZ NOT NULL DEFAULT now(),
        execution_time_ms DOUBLE PRECISION,
        memory_used_mb DOUBLE PRECISION,
        fuel BIGINT,
        status TEXT NOT NULL,
        code_hash TEXT COLLATE "C",
        error_type TEXT,
        error_message TEXT,
        metadata JSONB,
        execution_id TEXT COLLATE "C" NOT NULL UNIQUE,
        success BOOLEAN,
        created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
        memory_peak_mb DOUBLE PRECISION,
        code_length INTEGER,
        timeout_limit_s INTEGER,
        memory_limit_mb INTEGER
    );
    ALTER TABLE sandbox_metrics
        ADD COLUMN IF NOT EXISTS fuel BIGINT,
        ADD COLUMN IF NOT EXISTS fuel_limit BIGINT,
        ADD COLUMN IF NOT EXISTS disk_used_mb DOUBLE PRECISION,
        ADD COLUMN IF NOT EXISTS timeout_s DOUBLE PRECISION,
        ADD COLUMN IF NOT EXISTS memory_mb DOUBLE PRECISION,
        ADD COLUMN IF NOT EXISTS output_limit_kb DOUBLE PRECISION,
        ADD COLUMN IF NOT EXISTS disk_limit_mb DOUBLE PRECISION,
        ADD COLUMN IF NOT EXISTS seed BIGINT,
        ADD COLUMN IF NOT EXISTS error_line BIGINT,
        ADD COLUMN IF NOT EXISTS exit_code INTEGER,
        ADD COLUMN IF NOT EXISTS cached BOOLEAN,
        ADD COLUMN IF NOT EXISTS label TEXT,
        ADD COLUMN IF NOT EXISTS policy TEXT,
        ADD COLUMN IF NOT EXISTS start_time TEXT,
        ADD COLUMN IF NOT EXISTS runtime TEXT,
        ADD COLUMN IF NOT EXISTS image TEXT,
        ADD COLUMN IF NOT EXISTS runtime_id TEXT,
        ADD COLUMN IF NOT EXISTS session_id TEXT;

    -- An adopted table may allow fewer statuses than ours, and its rows may have others.
    FOR item IN
        SELECT conname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND conkey = ARRAY[attnum]
        WHERE conrelid = 'sandbox_metrics'::regclass AND contype = 'c' AND attname = 'status'
    LOOP
        EXECUTE format('ALTER TABLE sandbox_metrics DROP CONSTRAINT %I', item.conname);
    END LOOP;
    ALTER TABLE sandbox_metrics ADD CONSTRAINT sandbox_metrics_status_check CHECK (status IN (
        'SUCCESS', 'FAILURE', 'TIMEOUT', 'CPU_LIMIT', 'MEMORY_LIMIT', 'OUTPUT_LIMIT', 'DISK_LIMIT',
        'POLICY_VIOLATION', 'CRASH', 'CANCELLED'
    )) NOT VALID;

    -- It may also have some of the indexes already, under other names.
    FOR item IN
        SELECT * FROM (VALUES
            ('UNIQUE ', 'btree (execution_id)'),
            ('', 'btree ("timestamp" DESC)'),
            ('', 'btree (status)'),
            ('', 'btree ("timestamp", status)'),
            ('', 'btree (code_hash)'),
            ('', 'btree (success, "timestamp")'),
            ('', 'btree (error_type) WHERE (error_type IS NOT NULL)'),
            ('', 'gin (metadata)')
        ) AS wanted (kind, definition)
        WHERE NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = 'sandbox_metrics'::regclass AND indisvalid
            AND pg_get_indexdef(indexrelid) LIKE 'CREATE ' || kind || '% USING ' || definition
        )
    LOOP
        EXECUTE format('CREATE %s INDEX ON sandbox_metrics USING %s', item.kind, item.definition);
    END LOOP;

    CREATE TABLE sandbox_audits (
        execution_id TEXT COLLATE "C" PRIMARY KEY,
        timestamp TIMESTAMPTZ NOT NULL,
        audit BYTEA NOT NULL
    );
    CREATE INDEX ON sandbox_audits (timestamp);

    CREATE TABLE sandbox_alerts (
        id BIGSERIAL PRIMARY KEY,
        kind TEXT NOT NULL,
        rule TEXT NOT NULL,
        subject TEXT NOT NULL,
        message TEXT NOT NULL,
        execution_id TEXT,
        started_at TIMESTAMPTZ NOT NULL,
        last_seen_at TIMESTAMPTZ NOT NULL,
        ends_at TIMESTAMPTZ NOT NULL
    );
    CREATE INDEX ON sandbox_alerts (ends_at);

    -- Supabase grants each new table to the roles of its public API.
    FOR item IN SELECT rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated') AND rolname <> current_user
    LOOP
        EXECUTE format('REVOKE ALL ON sandbox_audits, sandbox_alerts, sandbox_schema FROM %I', item.rolname);
        IF NOT adopted THEN
            EXECUTE format('REVOKE ALL ON sandbox_metrics FROM %I', item.rolname);
        END IF;
    END LOOP;
END;
