import os
import signal

LOADED_IN = os.getpid()


def use():
    if os.getpid() != LOADED_IN:
        os.kill(os.getpid(), signal.SIGKILL)
