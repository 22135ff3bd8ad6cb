-- A ledger of format 2. Every later version must open it: never regenerate this file.
PRAGMA application_id = 1651733869;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE budget (party TEXT NOT NULL, epsilon TEXT NOT NULL, delta TEXT NOT NULL, seal TEXT);
INSERT INTO "budget" VALUES('zoë','9/2','1/1048576','e05bea93f1aeb2096e8146a66a4d0918acb7eaab16bcc3c5bc603d2d84def516');
CREATE TABLE entries (
    run TEXT PRIMARY KEY, title TEXT NOT NULL, epsilon TEXT NOT NULL, delta TEXT NOT NULL,
    neighbours TEXT NOT NULL, seeded INTEGER NOT NULL, time REAL NOT NULL, held_until REAL
);
INSERT INTO "entries" VALUES('01','Pay','1/10','0','add-remove',0,1700000000.0,NULL);
INSERT INTO "entries" VALUES('02','Überstunden','1/2','1/1099511627776','add-remove',1,1700000000.0,NULL);
INSERT INTO "entries" VALUES('03','Killed','2','0','add-remove',0,1700000000.0,1700000060.0);
CREATE TABLE raises (time REAL NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL);
INSERT INTO "raises" VALUES(1800000000.0,'3','9/2');
COMMIT;
