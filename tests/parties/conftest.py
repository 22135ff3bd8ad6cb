import asyncio


def pytest_asyncio_loop_factories(item):
    """A test file that names a LOOP_FACTORY runs on that loop, and any other in real time."""
    return {"loop": getattr(item.module, "LOOP_FACTORY", asyncio.new_event_loop)}
