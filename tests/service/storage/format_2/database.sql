BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE alias_moves (
	name VARCHAR(64) NOT NULL, 
	number BIGINT NOT NULL, 
	model_id VARCHAR(32) NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	is_rollback BOOLEAN NOT NULL, 
	PRIMARY KEY (name, number)
);
INSERT INTO "alias_moves" VALUES('rides',1,'be9e4bc998f1422ca87fd4b64a9005a4',1.79909397772900986672e+09,0);
INSERT INTO "alias_moves" VALUES('rides',2,'2264e8c68b2c4e2f8f01b022f47027df',1.79909397841563081744e+09,0);
INSERT INTO "alias_moves" VALUES('rides',3,'be9e4bc998f1422ca87fd4b64a9005a4',1.79909397842311263079e+09,1);
INSERT INTO "alias_moves" VALUES('rides',4,'2264e8c68b2c4e2f8f01b022f47027df',1.79909397843160414696e+09,0);
INSERT INTO "alias_moves" VALUES('kde',1,'7696d2a44ac941a5a38c33921921a926',1.79909397858984541895e+09,0);
INSERT INTO "alias_moves" VALUES('kde',2,'5c442b1fcd3247ef8ce313e6c4756c17',1.79909397873552846913e+09,0);
CREATE TABLE aliases (
	name VARCHAR(64) NOT NULL, 
	model_id VARCHAR(32) NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name), 
	FOREIGN KEY(model_id) REFERENCES models (id)
);
INSERT INTO "aliases" VALUES('rides','2264e8c68b2c4e2f8f01b022f47027df',1.79909397843160414696e+09);
INSERT INTO "aliases" VALUES('kde','5c442b1fcd3247ef8ce313e6c4756c17',1.79909397873552846913e+09);
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('3ad1007c-073d-491f-b3d0-052ec5095105','1',1799093976000,1799093976000,'densitas');
CREATE TABLE counters (
	name VARCHAR(32) NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('accepted',7);
INSERT INTO "counters" VALUES('ready',4);
INSERT INTO "counters" VALUES('failed',1);
INSERT INTO "counters" VALUES('cancelled',1);
INSERT INTO "counters" VALUES('fit_milliseconds',1246);
INSERT INTO "counters" VALUES('revision',6);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE deployment (
	id VARCHAR(32) NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "deployment" VALUES('4b09462a13a941399bf316bddcd6f623');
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
CREATE TABLE leftovers (
	"key" VARCHAR(128) NOT NULL, 
	model_id VARCHAR(32) NOT NULL, 
	due_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "leftovers" VALUES('562d44b0d90944ddb68733349e03512c.rows.npz','562d44b0d90944ddb68733349e03512c',0.0);
INSERT INTO "leftovers" VALUES('7696d2a44ac941a5a38c33921921a926.c1a26238bc4e2d38.joblib','7696d2a44ac941a5a38c33921921a926',0.0);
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
	finished_at DOUBLE, labels TEXT DEFAULT '{}' NOT NULL, search_text TEXT DEFAULT '' NOT NULL, expose_rows BOOLEAN DEFAULT 0 NOT NULL, holds_rows BOOLEAN, 
	PRIMARY KEY (id), 
	UNIQUE (number), 
	UNIQUE (idempotency_key)
);
INSERT INTO "models" VALUES('be9e4bc998f1422ca87fd4b64a9005a4',1,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "columns": null, "weights": null, "kinds": {}, "method": "auto", "params": {}, "bounds": {}, "periods": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood", "groups": null}, "seed": 0}','{"rows": 80, "rows_dropped": 0, "columns": [{"name": "km", "kind": "number", "mean": 6.161249999999998, "min": 1.17, "max": 20.35, "unit": null, "missing": 0.0}, {"name": "fare", "kind": "number", "mean": 16.387999999999998, "min": 5.35, "max": 42.93, "unit": null, "missing": 0.0}, {"name": "tip", "kind": "number", "mean": 1.7550000000000001, "min": 0.0, "max": 10.56, "unit": null, "missing": 0.0}, {"name": "payment", "kind": "category", "unit": null, "levels": ["card", "cash"], "missing": 0.0}, {"name": "zone", "kind": "category", "unit": null, "levels": ["Centre", "Harbour", "Airport"], "missing": 0.025}], "ignored_columns": [{"name": "ride_id", "reason": "an id; name it in `kinds` to model it"}], "warnings": [], "source": {"names": ["ride_id", "km", "fare", "tip", "payment", "zone"], "named": true, "units_row": false, "constants": {}, "numeric_ids": [], "missing": [], "decimal": null, "date_order": null}}','{"method": "auto", "params": {"members": [{"method": "mixture", "weight": 0.3661184909614969, "warp": "linear", "components": 4, "covariance": "full", "restarts": 9}, {"method": "mixture", "weight": 0.27685275332883735, "warp": "power", "components": 4, "covariance": "full", "restarts": 7}, {"method": "mixture", "weight": 0.16780120658729064, "warp": "linear", "components": 8, "covariance": "full", "restarts": 4}, {"method": "mixture", "weight": 0.0795159240256125, "warp": "power", "components": 8, "covariance": "diagonal", "restarts": 2}, {"method": "mixture", "weight": 0.06259944240571726, "warp": "quantile", "components": 8, "covariance": "full", "restarts": 2}, {"method": "mixture", "weight": 0.047112182691045376, "warp": "power", "components": 1, "covariance": "tied", "restarts": 1}]}, "bounds": {}, "point_masses": [{"column": "tip", "value": 0.0, "mass": 0.425, "width": 0.01}], "warnings": []}',NULL,'f0ccecfd1eacf29296ba902f57fd99d8ae4995b0bc0543c458dbd06e540d55f8',NULL,NULL,1.79909397686861038207e+09,1.79909397770296692851e+09,'{"label": "Rides, week 1", "tags": {"team": "pricing", "city": "Z\u00fcrich"}}','rides, week 1
team=pricing
city=zürich
km
fare
tip
payment
zone',0,0);
INSERT INTO "models" VALUES('2264e8c68b2c4e2f8f01b022f47027df',2,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "columns": null, "weights": null, "kinds": {}, "method": "auto", "params": {}, "bounds": {}, "periods": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood", "groups": null}, "seed": 0}','{"rows": 80, "rows_dropped": 0, "columns": [{"name": "km", "kind": "number", "mean": 6.5386250000000015, "min": 1.12, "max": 21.39, "unit": null, "missing": 0.0}, {"name": "fare", "kind": "number", "mean": 17.4195, "min": 5.22, "max": 57.59, "unit": null, "missing": 0.0}, {"name": "tip", "kind": "number", "mean": 2.3347500000000005, "min": 0.0, "max": 13.65, "unit": null, "missing": 0.0}, {"name": "payment", "kind": "category", "unit": null, "levels": ["card", "cash"], "missing": 0.0}, {"name": "zone", "kind": "category", "unit": null, "levels": ["Centre", "Harbour", "Airport"], "missing": 0.0375}], "ignored_columns": [{"name": "ride_id", "reason": "an id; name it in `kinds` to model it"}], "warnings": [], "source": {"names": ["ride_id", "km", "fare", "tip", "payment", "zone"], "named": true, "units_row": false, "constants": {}, "numeric_ids": [], "missing": [], "decimal": null, "date_order": null}}','{"method": "auto", "params": {"members": [{"method": "mixture", "weight": 0.2547161522760773, "warp": "power", "components": 4, "covariance": "tied", "restarts": 6}, {"method": "mixture", "weight": 0.20439827723553816, "warp": "power", "components": 4, "covariance": "full", "restarts": 5}, {"method": "mixture", "weight": 0.14237925105518492, "warp": "linear", "components": 4, "covariance": "full", "restarts": 3}, {"method": "mixture", "weight": 0.1249687551017522, "warp": "linear", "components": 8, "covariance": "full", "restarts": 3}, {"method": "mixture", "weight": 0.12238956339485889, "warp": "quantile", "components": 8, "covariance": "full", "restarts": 3}, {"method": "mixture", "weight": 0.06803881814737446, "warp": "quantile", "components": 4, "covariance": "full", "restarts": 2}, {"method": "mixture", "weight": 0.042673732786718495, "warp": "power", "components": 4, "covariance": "diagonal", "restarts": 1}, {"method": "mixture", "weight": 0.040435450002495564, "warp": "linear", "components": 8, "covariance": "diagonal", "restarts": 1}]}, "bounds": {}, "point_masses": [{"column": "tip", "value": 0.0, "mass": 0.2125, "width": 0.01}], "warnings": []}',NULL,'70e10c7852177b50bdde6f4298c2c198909a68ba31a003a3ac9402e866255a7e',NULL,NULL,1.79909397777126312261e+09,1.79909397839387321469e+09,'{"label": "Rides, week 2", "tags": {"team": "pricing", "city": "Z\u00fcrich"}}','rides, week 2
team=pricing
city=zürich
km
fare
tip
payment
zone',0,0);
INSERT INTO "models" VALUES('5c442b1fcd3247ef8ce313e6c4756c17',4,'ready',1.0,'ready','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "columns": null, "weights": null, "kinds": {}, "method": "kde", "params": {"bandwidth": 0.5}, "bounds": {}, "periods": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood", "groups": null}, "seed": 0}','{"rows": 8, "rows_dropped": 0, "columns": [{"name": "x0", "kind": "number", "mean": 0.32875, "min": -0.41, "max": 1.8, "unit": null, "missing": 0.0}, {"name": "x1", "kind": "number", "mean": -0.35000000000000003, "min": -2.44, "max": 1.14, "unit": null, "missing": 0.0}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "numeric_ids": [], "missing": [], "decimal": null, "date_order": null}}','{"method": "kde", "params": {"bandwidth": 0.5}, "bounds": {}, "point_masses": [], "warnings": []}',NULL,'d350d4cb048b3ce031b543ca14d7b6d0605392ccb752ac40838e378880541c27','200651a8b2d5912f692db89468a7d47d86a3ed6844f48f1b15f2be1d9c9a7e5e','9aef4cbd01352ec2f5b8cc6979782aff10fc7920cec44a5b225d264f367b158b',1.79909397861411046986e+09,1.79909397871519637114e+09,'{"label": "Exposed", "tags": {}}','exposed
x0
x1',1,1);
INSERT INTO "models" VALUES('562d44b0d90944ddb68733349e03512c',5,'failed',0.0,'failed','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "columns": null, "weights": null, "kinds": {}, "method": "sme", "params": {"s": 0.5, "lambda": 0.1, "base": {"mean": 1000, "variance": 0.01}}, "bounds": {}, "periods": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood", "groups": null}, "seed": 0}','{"rows": 20, "rows_dropped": 0, "columns": [{"name": "x0", "kind": "number", "mean": -0.1085966832485505, "min": -2.8281623068437627, "max": 2.0409191213851825, "unit": null, "missing": 0.0}, {"name": "x1", "kind": "number", "mean": 0.02637165599273339, "min": -2.5556650313141818, "max": 3.3229995166448827, "unit": null, "missing": 0.0}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "numeric_ids": [], "missing": [], "decimal": null, "date_order": null}}',NULL,'the base misses the rows, which lie around 0.0243 ± 1.54 in one column, so the model would put almost no probability on them; give it their mean and variance, or use base "gaussian"',NULL,NULL,NULL,1.79909397875808310511e+09,1.79909397883098793029e+09,'{"label": null, "tags": {}}','
x0
x1',0,NULL);
INSERT INTO "models" VALUES('ab736dfaa0734fdcbb0b57b14e110660',6,'cancelled',0.0,'cancelled','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "columns": null, "weights": null, "kinds": {}, "method": "kde", "params": {"bandwidth": 0.5}, "bounds": {}, "periods": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood", "groups": null}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "kind": "number", "mean": -0.22782626581202162, "min": -1.9156455579583005, "max": 2.058114468497711, "unit": null, "missing": 0.0}, {"name": "x1", "kind": "number", "mean": 0.10122091717306539, "min": -2.118060042185068, "max": 2.426220501220823, "unit": null, "missing": 0.0}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "numeric_ids": [], "missing": [], "decimal": null, "date_order": null}}',NULL,NULL,NULL,NULL,NULL,1.79909397920075702671e+09,1.79909397921402454379e+09,'{"label": null, "tags": {}}','
x0
x1',0,NULL);
INSERT INTO "models" VALUES('f109a35b20b548a3b06efb468bafbbfe',7,'queued',0.0,'queued','{"names": null, "missing": null, "separator": null, "decimal": null, "header": null, "skip_rows": null, "sheet": null, "encoding": null, "date_order": null, "columns": null, "weights": null, "kinds": {}, "method": "kde", "params": {"bandwidth": 0.5}, "bounds": {}, "periods": {}, "transform": null, "cv": {"folds": 5, "criterion": "log_likelihood", "groups": null}, "seed": 0}','{"rows": 50, "rows_dropped": 0, "columns": [{"name": "x0", "kind": "number", "mean": -0.013337853165720623, "min": -2.3250307746388343, "max": 1.8220113633283233, "unit": null, "missing": 0.0}, {"name": "x1", "kind": "number", "mean": 0.1755312401471517, "min": -2.2035098806466507, "max": 2.002392583645255, "unit": null, "missing": 0.0}], "ignored_columns": [], "warnings": [], "source": {"names": ["x0", "x1"], "named": false, "units_row": false, "constants": {}, "numeric_ids": [], "missing": [], "decimal": null, "date_order": null}}',NULL,NULL,NULL,NULL,NULL,1.79909397922463774681e+09,NULL,'{"label": "Queued", "tags": {}}','queued
x0
x1',0,NULL);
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
INSERT INTO "operation_outputs" VALUES('be9e4bc998f1422ca87fd4b64a9005a4',1,'run','null',NULL,NULL,1799093976927,1799093977711,'portable_json','densitas',1799093977000);
INSERT INTO "operation_outputs" VALUES('2264e8c68b2c4e2f8f01b022f47027df',1,'run','null',NULL,NULL,1799093977787,1799093978398,'portable_json','densitas',1799093978000);
INSERT INTO "operation_outputs" VALUES('7696d2a44ac941a5a38c33921921a926',1,'run','null',NULL,NULL,1799093978467,1799093978584,'portable_json','densitas',1799093978000);
INSERT INTO "operation_outputs" VALUES('5c442b1fcd3247ef8ce313e6c4756c17',1,'run','null',NULL,NULL,1799093978634,1799093978722,'portable_json','densitas',1799093978000);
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
INSERT INTO "queues" VALUES('BDDBD207F435BF24E32D6B774DB3A624','fits',NULL,1,NULL,NULL,1,0,5.0,1799093976000,1799093976626,'densitas',NULL,NULL,NULL,NULL);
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
INSERT INTO "workflow_input" VALUES('be9e4bc998f1422ca87fd4b64a9005a4','{"namedArgs":{},"positionalArgs":["be9e4bc998f1422ca87fd4b64a9005a4"]}',1799093976000);
INSERT INTO "workflow_input" VALUES('2264e8c68b2c4e2f8f01b022f47027df','{"namedArgs":{},"positionalArgs":["2264e8c68b2c4e2f8f01b022f47027df"]}',1799093977000);
INSERT INTO "workflow_input" VALUES('7696d2a44ac941a5a38c33921921a926','{"namedArgs":{},"positionalArgs":["7696d2a44ac941a5a38c33921921a926"]}',1799093978000);
INSERT INTO "workflow_input" VALUES('5c442b1fcd3247ef8ce313e6c4756c17','{"namedArgs":{},"positionalArgs":["5c442b1fcd3247ef8ce313e6c4756c17"]}',1799093978000);
INSERT INTO "workflow_input" VALUES('562d44b0d90944ddb68733349e03512c','{"namedArgs":{},"positionalArgs":["562d44b0d90944ddb68733349e03512c"]}',1799093978000);
INSERT INTO "workflow_input" VALUES('ab736dfaa0734fdcbb0b57b14e110660','{"namedArgs":{},"positionalArgs":["ab736dfaa0734fdcbb0b57b14e110660"]}',1799093979000);
INSERT INTO "workflow_input" VALUES('f109a35b20b548a3b06efb468bafbbfe','{"namedArgs":{},"positionalArgs":["f109a35b20b548a3b06efb468bafbbfe"]}',1799093979000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('be9e4bc998f1422ca87fd4b64a9005a4','null',NULL,1799093977000);
INSERT INTO "workflow_output" VALUES('2264e8c68b2c4e2f8f01b022f47027df','null',NULL,1799093978000);
INSERT INTO "workflow_output" VALUES('7696d2a44ac941a5a38c33921921a926','null',NULL,1799093978000);
INSERT INTO "workflow_output" VALUES('5c442b1fcd3247ef8ce313e6c4756c17','null',NULL,1799093978000);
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
INSERT INTO "workflow_status" VALUES('be9e4bc998f1422ca87fd4b64a9005a4','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1799093976000,1799093977000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1799093976000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1799093977000,'null',NULL,NULL,0,'densitas','15ab4e64-4ddb-4890-8846-daa3f0a60a86',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('2264e8c68b2c4e2f8f01b022f47027df','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1799093977000,1799093978000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1799093977000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1799093978000,'null',NULL,NULL,0,'densitas','f05ee6c4-2746-4c4c-b9d3-159103a48fa5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('7696d2a44ac941a5a38c33921921a926','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1799093978000,1799093978000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1799093978000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1799093978000,'null',NULL,NULL,0,'densitas','3b52602b-0e71-4f4b-ae4b-458f9e96c358',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('5c442b1fcd3247ef8ce313e6c4756c17','SUCCESS','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1799093978000,1799093978000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1799093978000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1799093978000,'null',NULL,NULL,0,'densitas','504d7cb6-5e43-4f85-952a-6308620eb258',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('562d44b0d90944ddb68733349e03512c','PENDING','fit',NULL,NULL,NULL,NULL,NULL,NULL,'embedded',1799093978000,1799093978000,'1',NULL,NULL,NULL,1,'fits',NULL,NULL,NULL,1799093978000,NULL,0,NULL,NULL,'543c8bee-ace4-4edd-8611-7c1e595b8bcd',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'densitas','266aa8da-23f1-4554-91a8-a41d9c32786c',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('ab736dfaa0734fdcbb0b57b14e110660','ENQUEUED','fit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799093979000,1799093979000,'1',NULL,NULL,NULL,0,'fits',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'densitas','6c5827aa-da87-4c4e-9a8e-eddc1db69015',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('f109a35b20b548a3b06efb468bafbbfe','ENQUEUED','fit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799093979000,1799093979000,'1',NULL,NULL,NULL,0,'fits',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'densitas','a00da7e7-e87b-4948-a119-bda7dd28ca8d',NULL,NULL,NULL,NULL,NULL);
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
