apiVersion: v2
name: leftbehind
description: Tells a taxi fleet that a passenger left something in the cabin
type: application
version: 0.1.0
appVersion: 0.1.0
# For gRPC probes.
kubeVersion: ">=1.27.0-0"
