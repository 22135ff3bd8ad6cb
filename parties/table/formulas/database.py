"""The database in which formulas are parsed and run. It can reach no file and no network."""

from functools import cache

from parties.table.scan import Database, connect


def sealed() -> Database:
    """Return a cursor of the caller's own, since threads must not share one."""
    return _database().cursor()


@cache
def _database() -> Database:
    database = connect()
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database
