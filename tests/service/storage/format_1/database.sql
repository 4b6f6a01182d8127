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
INSERT INTO "aliases" VALUES('auto','9afb04d40a7f424cb673b4c2f46dad6b',1.79889963548448514937e+09);
INSERT INTO "aliases" VALUES('kde','5dfbb42e9c044d6eb1a750c9a4887766',1.79889963578082227703e+09);
INSERT INTO "aliases" VALUES('sme','f3518b9696ad4902aa1d9c252cdc2bd5',1.79889963726951861381e+09);
INSERT INTO "aliases" VALUES('ame','9b48d911699a434da1bbe74198326be0',1.79889963801761674881e+09);
INSERT INTO "aliases" VALUES('mixture','0e8c5756e55844b28577d80a868c4550',1.79889963817808270453e+09);
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('65e45bb1-25d0-4346-973a-2282dbcc94cc','1',1798899634000,1798899634000,'densitas');
CREATE TABLE counters (
	name VARCHAR(32) NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('accepted',6);
INSERT INTO "counters" VALUES('ready',5);
INSERT INTO "counters" VALUES('failed',0);
INSERT INTO "counters" VALUES('cancelled',0);
INSERT INTO "counters" VALUES('fit_milliseconds',2594);
INSERT INTO "counters" VALUES('revision',5);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE deployment (
	id VARCHAR(32) NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "deployment" VALUES('a20dcd140c0745a0964df6c89d228a44');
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
INSERT INTO "models" VALUES('9afb04d40a7f424cb673b4c2f46dad6b',1,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "auto", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "auto", "params": {"members": [{"method": "mixture", "weight": 0.6314773243927342, "components": 1, "covariance": "tied", "warp": "power"}, {"method": "mixture", "weight": 0.36852267560726587, "components": 2, "covariance": "full", "warp": "power"}]}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'e4e7809ce7d4d97a6f5884c2affab34e1fc26c57aa38a3aba42958695f02dc6f',NULL,NULL,1.79889963501298403734e+09,1.79889963545996332166e+09);
INSERT INTO "models" VALUES('5dfbb42e9c044d6eb1a750c9a4887766',2,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "kde", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "kde", "params": {"bandwidth": 2.272621303338819, "shape": "diagonal", "shrunk": true, "warp": "power"}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'0f145b68b323ae203ba6d94deb373736eea26cec73b29f239710b44233ec6864',NULL,NULL,1.79889963552362847328e+09,1.79889963576635694502e+09);
INSERT INTO "models" VALUES('f3518b9696ad4902aa1d9c252cdc2bd5',3,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "sme", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "sme", "params": {"s": 7.33078670751153e-05, "lambda": 4.809729158798316e-06, "base": "auto", "warp": "power"}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'d731dae5560ad5557a0208821d95f87a9be529b80e61803eb2142c0d64d9a4e5',NULL,NULL,1.7988996357976861e+09,1798899637.19379);
INSERT INTO "models" VALUES('9b48d911699a434da1bbe74198326be0',4,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "ame", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "ame", "params": {"s": 4.328756242918486, "lambda": 15.209699070328378, "base": "auto", "penalty": "rkhs", "warp": "power"}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'c2002ccd240b0f34f82a8a453ff06b54011583fc11d3800135453a01478a4dbd',NULL,NULL,1.79889963729077482224e+09,1.79889963799701666836e+09);
INSERT INTO "models" VALUES('0e8c5756e55844b28577d80a868c4550',5,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "mixture", "params": {"bandwidth": null, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {"x1": [0.0, null]}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": 0.1289964708963356, "min": -2.3250307746388343, "max": 1.9602583164499647, "kind": "number", "unit": null}, {"name": "x1", "mean": 1.4082918448078368, "min": 0.06645950401683355, "max": 8.313151302150818, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}','{"method": "mixture", "params": {"components": 1, "covariance": "tied", "warp": "power", "members": [{"method": "mixture", "weight": 0.6314773243927342, "components": 1, "covariance": "tied", "warp": "power"}, {"method": "mixture", "weight": 0.3685226756072659, "components": 2, "covariance": "full", "warp": "power"}]}, "bounds": {"x1": [0.0, null]}, "point_masses": [], "warnings": []}',NULL,'d3d326c2a5b70931053b77c3767cc21dde13928504be6d977fc4b9b3a0f395eb',NULL,NULL,1.79889963803391671184e+09,1.79889963816896796227e+09);
INSERT INTO "models" VALUES('bfab7dd581d44463af1591882b701cb4',6,'queued',0.0,'queued','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "method": "kde", "params": {"bandwidth": 0.5, "bandwidth_matrix": null, "adaptive": null, "s": null, "lambda": null, "centres": null, "base": null, "penalty": null, "components": null, "covariance": null, "dof": null}, "columns": null, "weights": null, "bounds": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood"}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "mean": -0.013337853165720623, "min": -2.3250307746388343, "max": 1.8220113633283233, "kind": "number", "unit": null}, {"name": "x1", "mean": 0.1755312401471517, "min": -2.2035098806466507, "max": 2.002392583645255, "kind": "number", "unit": null}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "missing": [], "decimal": null, "date_order": null}}',NULL,NULL,NULL,NULL,NULL,1.79889963853841757771e+09,NULL);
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
INSERT INTO "operation_outputs" VALUES('9afb04d40a7f424cb673b4c2f46dad6b',1,'run','null',NULL,NULL,1798899635086,1798899635465,'portable_json','densitas',1798899635000);
INSERT INTO "operation_outputs" VALUES('5dfbb42e9c044d6eb1a750c9a4887766',1,'run','null',NULL,NULL,1798899635581,1798899635770,'portable_json','densitas',1798899635000);
INSERT INTO "operation_outputs" VALUES('f3518b9696ad4902aa1d9c252cdc2bd5',1,'run','null',NULL,NULL,1798899635845,1798899637197,'portable_json','densitas',1798899637000);
INSERT INTO "operation_outputs" VALUES('9b48d911699a434da1bbe74198326be0',1,'run','null',NULL,NULL,1798899637314,1798899638000,'portable_json','densitas',1798899638000);
INSERT INTO "operation_outputs" VALUES('0e8c5756e55844b28577d80a868c4550',1,'run','null',NULL,NULL,1798899638046,1798899638174,'portable_json','densitas',1798899638000);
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
INSERT INTO "queues" VALUES('B4BA6AF01317270C4D54AAA9CF0776CA','fits',NULL,2,NULL,NULL,1,0,0.04,1798899634000,1798899634904,'densitas',NULL,NULL,NULL,NULL);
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
INSERT INTO "workflow_input" VALUES('9afb04d40a7f424cb673b4c2f46dad6b','{"namedArgs":{},"positionalArgs":["9afb04d40a7f424cb673b4c2f46dad6b"]}',1798899635000);
INSERT INTO "workflow_input" VALUES('5dfbb42e9c044d6eb1a750c9a4887766','{"namedArgs":{},"positionalArgs":["5dfbb42e9c044d6eb1a750c9a4887766"]}',1798899635000);
INSERT INTO "workflow_input" VALUES('f3518b9696ad4902aa1d9c252cdc2bd5','{"namedArgs":{},"positionalArgs":["f3518b9696ad4902aa1d9c252cdc2bd5"]}',1798899635000);
INSERT INTO "workflow_input" VALUES('9b48d911699a434da1bbe74198326be0','{"namedArgs":{},"positionalArgs":["9b48d911699a434da1bbe74198326be0"]}',1798899637000);
INSERT INTO "workflow_input" VALUES('0e8c5756e55844b28577d80a868c4550','{"namedArgs":{},"positionalArgs":["0e8c5756e55844b28577d80a868c4550"]}',1798899638000);
INSERT INTO "workflow_input" VALUES('bfab7dd581d44463af1591882b701cb4','{"namedArgs":{},"positionalArgs":["bfab7dd581d44463af1591882b701cb4"]}',1798899638000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('9afb04d40a7f424cb673b4c2f46dad6b','null',NULL,1798899635000);
INSERT INTO "workflow_output" VALUES('5dfbb42e9c044d6eb1a750c9a4887766','null',NULL,1798899635000);
INSERT INTO "workflow_output" VALUES('f3518b9696ad4902aa1d9c252cdc2bd5','null',NULL,1798899637000);
INSERT INTO "workflow_output" VALUES('9b48d911699a434da1bbe74198326be0','null',NULL,1798899638000);
INSERT INTO "workflow_output" VALUES('0e8c5756e55844b28577d80a868c4550','null',NULL,1798899638000);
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
INSERT INTO "workflow_status" VALUES('9afb04d40a7f424cb673b4c2f46dad6b','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798899635000,1798899635000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798899635000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798899635000,'null',NULL,NULL,0,'densitas','b5427f30-bea1-4ffc-ab34-2c4816222e87',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('5dfbb42e9c044d6eb1a750c9a4887766','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798899635000,1798899635000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798899635000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798899635000,'null',NULL,NULL,0,'densitas','29beb7b5-f109-4e55-92ca-0ffa45528424',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('f3518b9696ad4902aa1d9c252cdc2bd5','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798899635000,1798899637000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798899635000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798899637000,'null',NULL,NULL,0,'densitas','8f512451-66f4-437f-b898-75a1167d25f4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('9b48d911699a434da1bbe74198326be0','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798899637000,1798899638000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798899637000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798899638000,'null',NULL,NULL,0,'densitas','31fcce6c-3d9b-41b4-a6a2-68d3f8ac4345',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('0e8c5756e55844b28577d80a868c4550','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1798899638000,1798899638000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1798899638000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798899638000,'null',NULL,NULL,0,'densitas','9f446ffb-cfdd-4830-83b6-366c8a864022',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('bfab7dd581d44463af1591882b701cb4','ENQUEUED','fit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798899638000,1798899638000,'1',NULL,NULL,NULL,0,'fits',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'densitas','12414672-7694-4919-820d-1392cbb6950e',NULL,NULL,NULL,NULL,NULL);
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
