"""What every service needs and none should write twice: streams, blobs, gRPC, settings, logs."""
