"""What the two gRPC services and their clients share."""
