"""The front door: takes rides and photos over gRPC and HTTP, and pairs before with after."""
