"""The words that rules use besides Paddle's. The files of this folder are read as data and never imported."""


def rule(*names, scalar=False):
    """Make a definition the translation of these old names. `scalar` says when its result was [1] and is now 0-D."""


def method(*names):
    """Make a function the translation of methods, each named as `Owner.name`. Its first parameter is the object."""


def report(reason, advice):
    """Translate the call that may reach this statement, and leave it for a person to look at."""


def unsupported(reason, advice):
    """Say that the call that reaches this statement has no counterpart."""


def surely(condition):
    """Guard a `report` that is not worth making unless the call's literals show the condition to hold."""
