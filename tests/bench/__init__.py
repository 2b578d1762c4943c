"""The benchmark, which tests/bench/run starts."""
