"""Load users' code, serialize it and report its errors. Nothing here depends on policies."""
