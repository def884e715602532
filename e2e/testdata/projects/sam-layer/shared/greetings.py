import os


def greet(name, method):
    return f"{os.environ['GREETING']} {name} by {method}"
