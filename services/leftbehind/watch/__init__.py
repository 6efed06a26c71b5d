"""`leftbehind watch`: the virtual trigger in the vehicle, with a spool for when it is offline."""
