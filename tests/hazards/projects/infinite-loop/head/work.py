def drain(items):
    while items:
        items.pop()  # new
