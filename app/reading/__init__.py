"""Bytes to a typed table. It knows no HTTP and no database."""
