"""The tests that need a GPU. run.sh runs them."""
