"""A script written as the system prompt asks: constants first."""

POSTS = """\
POST_COUNT = 3
POST_HEIGHT = 1.2
POST_COLOR = (0.3, 0.1, 0.05, 1)
for number in range(POST_COUNT):
    place = (number, 4, POST_HEIGHT / 2)
    tools.create_object("CUBE", name="Post", dimensions=(0.1, 0.1, POST_HEIGHT), location=place, color=POST_COLOR)
"""
