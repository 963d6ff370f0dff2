"""The model that needs no account: finding or installing Ollama, and fetching weights."""
