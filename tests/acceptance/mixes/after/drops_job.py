globals().pop("job", None)
