def grow_tree(height):
    return [grow_tree(height - 1), grow_tree(height - 1)] if height else bytearray(2_000)


tree = grow_tree(11)
