"""Worked examples of requests with their tool calls, for small models, and finding those nearest to a request.

reading.py turns a text into tokens, library.py ranks the examples against those, and filling.py puts a request's
values into an example's steps. suggestions.py shows the nearest examples to a model.
"""
