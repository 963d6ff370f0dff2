"""Which driver expressions Blender evaluates by itself. Any other is Python that runs whenever the file plays."""

import ast

_FUNCTIONS = """abs acos asin atan atan2 ceil clamp cos degrees exp fabs floor fmod int inverse_lerp lerp log max min
    pow radians round sin smoothstep sqrt tan trunc"""
_ARITHMETIC = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Name, ast.Load)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.UAdd, ast.USub, ast.Not, ast.boolop, ast.cmpop)

PLAIN_DRIVER_SYNTAX = f"+ - * /, comparisons, variables, frame, pi and {', '.join(_FUNCTIONS.split())}"


def is_plain_arithmetic(expression: str) -> bool:
    try:
        tree = ast.parse(expression.strip() or "0", mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return all(map(_is_plain, ast.walk(tree)))


def _is_plain(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, int | float)
        case ast.Call(func=ast.Name(id=name)):
            return name in _FUNCTIONS.split()
    return isinstance(node, _ARITHMETIC + _OPERATORS)
