"""The API's messages and stubs, written by proto/generate.py."""
