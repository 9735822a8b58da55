import doctest


def slugify(s):
    """
    >>> slugify("A b")
    'a-b'
    >>> slugify("x")
    'x'
    >>> [slugify(w) for w in "A B".split()]
    ['a', 'b']
    """
    return s.lower().replace(" ", "-")


doctest.run_docstring_examples(slugify, {"slugify": slugify})
