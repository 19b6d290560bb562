"""Seeded random pipelines. `generator` draws their sources, and their nodes from the makers."""
