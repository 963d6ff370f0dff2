"""The provider `agent`: a coding agent of the user's, spoken to over the Agent Client Protocol."""
