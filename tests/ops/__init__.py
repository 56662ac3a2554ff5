"""Tests of the built-in ops and their CPU kernels."""
