"""Benchmarks Tenon against other engines. docs/peers.md describes the method.

options -> cases -> scheduler -> worker_process -> (in a new process) worker -> engines
scheduler -> result_file, summary
"""
