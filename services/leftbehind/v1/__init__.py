"""Generated from protos/leftbehind/v1 by `make stubs`."""
