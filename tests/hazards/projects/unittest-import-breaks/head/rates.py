import os

FIRST = os.sep[0]
