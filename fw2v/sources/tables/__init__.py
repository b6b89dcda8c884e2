"""Columns of CSV, TSV, JSON Lines and Parquet files, read by DuckDB."""
