BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE aliases (
	name VARCHAR(64) NOT NULL, 
	model_id VARCHAR(32) NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name), 
	FOREIGN KEY(model_id) REFERENCES models (id)
);
INSERT INTO "aliases" VALUES('auto','67b25718494041ed81c67e218fd73825',1.79890124164666438105e+09);
INSERT INTO "aliases" VALUES('kde','201ada69091647b9ad2a6a5c85d62a57',1.79890124190866494179e+09);
INSERT INTO "aliases" VALUES('sme','350d369621c54d80b2659544beb208e2',1.79890124308722257609e+09);
INSERT INTO "aliases" VALUES('ame','233d84231c9043b6b3e7fd4c4caa6b9e',1.79890124356660056114e+09);
INSERT INTO "aliases" VALUES('mixture','631df0510b544e799ea245a400bf458a',1.7989012437316761017e+09);
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('2d90b537-2675-4c50-8bb2-7df8ecc38735','1',1798901241000,1798901241000,'densitas');
CREATE TABLE counters (
	name VARCHAR(32) NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('accepted',6);
INSERT INTO "counters" VALUES('ready',5);
INSERT INTO "counters" VALUES('failed',0);
INSERT INTO "counters" VALUES('cancelled',0);
INSERT INTO "counters" VALUES('fit_milliseconds',2046);
INSERT INTO "counters" VALUES('revision',5);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE deployment (
	id VARCHAR(32) NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "deployment" VALUES('77aa01ea71bd47c88f71d65e7bc5bde9');
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE models (
	id VARCHAR(32) NOT NULL, 
	number BIGINT NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	fraction DOUBLE NOT NULL, 
	stage TEXT NOT NULL, 
	options TEXT NOT NULL, 
	description TEXT NOT NULL, 
	summary TEXT, 
	error TEXT, 
	checksum VARCHAR(64), 
	idempotency_key VARCHAR(64), 
	fingerprint VARCHAR(64), 
	created_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	PRIMARY KEY (id), 
	UNIQUE (number), 
	UNIQUE (idempotency_key)
);
INSERT INTO "models" VALUES('67b25718494041ed81c67e218fd73825',1,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "auto", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "auto", "params": {"members": [{"method": "mixture", "weight": 0.6314773243927342, "components": 1, "covariance": "tied", "warp": "power"}, {"method": "mixture", "weight": 0.36852267560726587, "components": 2, "covariance": "full", "warp": "power"}]}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'25fd707189b99a64af0b67be22229ab4b4738b62b5065a0f1fc56e20a5d0e8df',NULL,NULL,1.79890124123120903965e+09,1.7989012416205408573e+09);
INSERT INTO "models" VALUES('201ada69091647b9ad2a6a5c85d62a57',2,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "kde", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "kde", "params": {"bandwidth": 2.272621303338819, "shape": "diagonal", "shrunk": true, "warp": "power"}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'b645a212c2f9dc2a8efcd4d72868184e0364c6f142f3a618c04f2173dd51d403',NULL,NULL,1.79890124168328714368e+09,1.79890124189734530455e+09);
INSERT INTO "models" VALUES('350d369621c54d80b2659544beb208e2',3,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "sme", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "sme", "params": {"s": 7.33078670751153e-05, "lambda": 4.809729158798316e-06, "base": "auto", "warp": "power"}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'0cc083e0acd51a6a05e81f61e8d3a993ca70dd9c7610af1953e36ac06ac33381',NULL,NULL,1.79890124192472720138e+09,1.79890124306983351706e+09);
INSERT INTO "models" VALUES('233d84231c9043b6b3e7fd4c4caa6b9e',4,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "ame", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "ame", "params": {"s": 4.328756242918486, "lambda": 15.209699070328378, "base": "auto", "penalty": "rkhs", "warp": "power"}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'3972bcce667a521d7651323380c9f48fc284e71d4c1cd4d77e0eb867b7a19d85',NULL,NULL,1.79890124310513639452e+09,1.79890124355597448351e+09);
INSERT INTO "models" VALUES('631df0510b544e799ea245a400bf458a',5,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "mixture", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "mixture", "params": {"components": 1, "covariance": "tied", "warp": "power", "members": [{"method": "mixture", "weight": 0.6314773243927342, "components": 1, "covariance": "tied", "warp": "power"}, {"method": "mixture", "weight": 0.3685226756072659, "components": 2, "covariance": "full", "warp": "power"}]}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'8bbc703bcdd2c2daaa78b0b35491a46c1011c0f08daae0562e62e76ceb4f951c',NULL,NULL,1.79890124357880258555e+09,1.79890124372338652608e+09);
INSERT INTO "models" VALUES('e281d94cbaf84423896ef889a631f506',6,'queued',0.0,'queued','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "kde", "params": {"bandwidth": 0.5, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": -0.013337853165720623, "min": -2.3250307746388343, "max": 1.8220113633283233, "kind": "number", "unit": null}, {"name": "x1", "mean": 0.1755312401471517, "min": -2.2035098806466507, "max": 2.002392583645255, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}',NULL,NULL,NULL,NULL,NULL,1.79890124413485336303e+09,NULL);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('67b25718494041ed81c67e218fd73825',1,'run','null',NULL,NULL,1798901241271,1798901241625,'portable_json','densitas',1798901241000);
INSERT INTO "operation_outputs" VALUES('201ada69091647b9ad2a6a5c85d62a57',1,'run','null',NULL,NULL,1798901241714,1798901241900,'portable_json','densitas',1798901241000);
INSERT INTO "operation_outputs" VALUES('350d369621c54d80b2659544beb208e2',1,'run','null',NULL,NULL,1798901241975,1798901243074,'portable_json','densitas',1798901243000);
INSERT INTO "operation_outputs" VALUES('233d84231c9043b6b3e7fd4c4caa6b9e',1,'run','null',NULL,NULL,1798901243115,1798901243560,'portable_json','densitas',1798901243000);
INSERT INTO "operation_outputs" VALUES('631df0510b544e799ea245a400bf458a',1,'run','null',NULL,NULL,1798901243629,1798901243726,'portable_json','densitas',1798901243000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('5991326BCDCE27BFE36F955A5B6A0290','fits',NULL,2,NULL,NULL,1,0,0.04,1798901241000,1798901241142,'densitas',NULL,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('67b25718494041ed81c67e218fd73825','{"namedArgs":{},"positionalArgs":["67b25718494041ed81c67e218fd73825"]}',1798901241000);
INSERT INTO "workflow_input" VALUES('201ada69091647b9ad2a6a5c85d62a57','{"namedArgs":{},"positionalArgs":["201ada69091647b9ad2a6a5c85d62a57"]}',1798901241000);
INSERT INTO "workflow_input" VALUES('350d369621c54d80b2659544beb208e2','{"namedArgs":{},"positionalArgs":["350d369621c54d80b2659544beb208e2"]}',1798901241000);
INSERT INTO "workflow_input" VALUES('233d84231c9043b6b3e7fd4c4caa6b9e','{"namedArgs":{},"positionalArgs":["233d84231c9043b6b3e7fd4c4caa6b9e"]}',1798901243000);
INSERT INTO "workflow_input" VALUES('631df0510b544e799ea245a400bf458a','{"namedArgs":{},"positionalArgs":["631df0510b544e799ea245a400bf458a"]}',1798901243000);
INSERT INTO "workflow_input" VALUES('e281d94cbaf84423896ef889a631f506','{"namedArgs":{},"positionalArgs":["e281d94cbaf84423896ef889a631f506"]}',1798901244000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('67b25718494041ed81c67e218fd73825','null',NULL,1798901241000);
INSERT INTO "workflow_output" VALUES('201ada69091647b9ad2a6a5c85d62a57','null',NULL,1798901241000);
INSERT INTO "workflow_output" VALUES('350d369621c54d80b2659544beb208e2','null',NULL,1798901243000);
INSERT INTO "workflow_output" VALUES('233d84231c9043b6b3e7fd4c4caa6b9e','null',NULL,1798901243000);
INSERT INTO "workflow_output" VALUES('631df0510b544e799ea245a400bf458a','null',NULL,1798901243000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('67b25718494041ed81c67e218fd73825','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798901241000,1798901241000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798901241000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798901241000,'null',NULL,NULL,0,'densitas','ec42bbe8-d9a0-4148-9dba-8251b013f914',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('201ada69091647b9ad2a6a5c85d62a57','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798901241000,1798901241000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798901241000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798901241000,'null',NULL,NULL,0,'densitas','22f7143a-e919-4a51-9233-53f95c738355',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('350d369621c54d80b2659544beb208e2','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798901241000,1798901243000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798901241000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798901243000,'null',NULL,NULL,0,'densitas','8d056ab3-cb2e-486f-a475-b43bce8081cd',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('233d84231c9043b6b3e7fd4c4caa6b9e','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798901243000,1798901243000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798901243000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798901243000,'null',NULL,NULL,0,'densitas','1384481f-ae9f-486c-b947-35a53a5d0ad8',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('631df0510b544e799ea245a400bf458a','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798901243000,1798901243000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798901243000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798901243000,'null',NULL,NULL,0,'densitas','2f9e76f8-f3f9-4818-9f94-98e4d10172a0',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('e281d94cbaf84423896ef889a631f506','ENQUEUED','fit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798901244000,1798901244000,'1',NULL,NULL,NULL,0,'fits',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'densitas','f2028693-2bcd-41a3-bb2d-79ed7f6eb9ec',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
CREATE INDEX models_by_status ON models (status, number);
CREATE INDEX ix_aliases_model_id ON aliases (model_id);
COMMIT;
