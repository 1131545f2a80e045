"""`watch`: is there something new that matters?"""
