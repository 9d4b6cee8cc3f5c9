"""The models that foveal is held to, for the tests and the benchmark. `python -m zoo` in bench/ makes them."""
