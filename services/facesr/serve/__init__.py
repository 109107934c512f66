"""The service: Ray Serve deployments behind gRPC and HTTP."""
