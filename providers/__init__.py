"""Clients for language models. Each API format has a module, and each vendor a row in vendors.py."""
