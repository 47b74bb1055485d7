"""Throwaway PostgreSQL and etcd servers, for the tests, the benchmarks and the demo."""
