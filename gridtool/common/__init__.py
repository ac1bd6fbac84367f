"""Plumbing that knows nothing of PDFs: errors, files, caches, settings and progress."""
