-- A ledger of format 1. Every later version must open it: never regenerate this file.
PRAGMA application_id = 1651733869;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE budget (party TEXT NOT NULL, epsilon TEXT NOT NULL, delta TEXT NOT NULL, seal TEXT);
INSERT INTO "budget" VALUES('zoë','3','1/1048576','bfcd64da21d39380e9cc0afa74024d391d21fbeb11c8b734e46a7dc34d72fc6b');
CREATE TABLE entries (
    run TEXT PRIMARY KEY, title TEXT NOT NULL, epsilon TEXT NOT NULL, delta TEXT NOT NULL,
    neighbours TEXT NOT NULL, seeded INTEGER NOT NULL, time REAL NOT NULL, held_until REAL
);
INSERT INTO "entries" VALUES('01','Pay','1/10','0','add-remove',0,1700000000.0,NULL);
INSERT INTO "entries" VALUES('02','Überstunden','1/2','1/1099511627776','add-remove',1,1700000000.0,NULL);
INSERT INTO "entries" VALUES('03','Killed','2','0','add-remove',0,1700000000.0,1700000060.0);
COMMIT;
