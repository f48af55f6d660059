apiVersion: v2
name: spillway
description: A syscall monitoring agent whose CPU use you choose, on every node
type: application
version: 0.1.0
appVersion: "0.1.0"
