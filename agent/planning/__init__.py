"""Plans of tool calls from small models. planner.py says how the parts fit."""
