"""The rows of tests/bench/peers, and its report."""
