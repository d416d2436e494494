"""Whole cases: what was ordered, the durable work on it, its gRPC service and its client."""
