def drain(items):
    while items:
        pass
