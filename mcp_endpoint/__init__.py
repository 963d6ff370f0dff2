"""Serves outside clients: MCP over HTTP and stdio, and the protocols of existing bridges. It never imports bpy."""
