"""The join graphs of TPC-H, and their data."""
