"""`leftbehind`, with a first look that only sleeps, so that two cores can hold many replicas."""

import time

from leftbehind.cli.app import main
from leftbehind.inference import deployment, replica
from leftbehind.inference.finder import Finder
from leftbehind.inference.stage import FirstLook

SECONDS_A_PAIR = 0.1


class Sleeper(Finder):
    def __init__(self, *_):
        def look(shots):
            time.sleep(SECONDS_A_PAIR * len(shots))
            return [None] * len(shots)

        self._first_look = FirstLook("fixed-delay", look)


class ChangeFinder(replica.ChangeFinder):
    def __init__(self, *arguments, **named):
        replica.Finder = Sleeper
        super().__init__(*arguments, **named)


deployment.ChangeFinder = ChangeFinder
main()
