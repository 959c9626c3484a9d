"""What `uncanny test` compares AddCustom with."""


def add_custom(x, y):
    return x + y
