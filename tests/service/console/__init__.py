"""A package, so that the browser, whose driver holds an event loop, is closed before other tests run."""
